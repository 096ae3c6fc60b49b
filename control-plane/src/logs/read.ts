// Reads lines out of a server's blocks. Each read fetches only the blocks that its answer needs.
import type { Database, Prisma } from '@fusegate/prisma';
import { LOG_RETENTION_DAYS, type StoredLogLine } from '@fusegate/sdk/contracts';

const MAX_CALL_LINES = 500;

export type Line = StoredLogLine & { id: number };

export interface LogScope {
  tenantId: string;
  serverId: string;
}

interface ReadDeps {
  db: Database;
  now: () => number;
}

export function expiryOf(nowMs: number): Date {
  return new Date(nowMs - LOG_RETENTION_DAYS * 86_400_000);
}

/** Checks the expiry itself, whenever pruning last ran. */
function kept({ now }: ReadDeps, { serverId }: LogScope, what: 'lines' | 'captures'): Prisma.LogBlockWhereInput {
  return { serverId, createdAt: { gte: expiryOf(now()) }, lane: what === 'captures' ? what : { not: 'captures' } };
}

/** Outside a string a quote is never escaped, so no line's text can pass for this. */
function markOf(callId: string): string {
  return `"callId":"${callId}"`;
}

function holding(callId: string): Prisma.LogBlockWhereInput {
  return { minCallId: { lte: callId }, maxCallId: { gte: callId }, lines: { contains: markOf(callId) } };
}

function split({ firstId, lines }: { firstId: bigint; lines: string }): { id: number; json: string }[] {
  return lines.split('\n').map((json, index) => ({ id: Number(firstId) + index, json }));
}

function parse({ id, json }: { id: number; json: string }): Line {
  return { id, ...JSON.parse(json) };
}

/** Newest first: the `limit` lines next after `after` where that is given, else the last ones before `before`. */
export function readLines(
  deps: ReadDeps,
  scope: LogScope,
  { after, before = Number.MAX_SAFE_INTEGER, limit }: { after?: number; before?: number; limit: number },
): Promise<Line[]> {
  const isForward = after !== undefined;
  const isWanted = ({ id }: { id: number }): boolean => (isForward ? id > after : id < before);
  return deps.db.asTenant(scope.tenantId, async (tx) => {
    const spans = await tx.logBlock.findMany({
      where: {
        ...kept(deps, scope, 'lines'),
        ...(isForward ? { lastId: { gt: after } } : { firstId: { lt: before } }),
      },
      select: { firstId: true, lastId: true },
      orderBy: { lastId: isForward ? 'asc' : 'desc' },
      take: limit,
    });
    let found = 0;
    const needed = spans.filter(({ firstId, lastId }) => {
      if (found >= limit) return false;
      found += Math.min(Number(lastId), before - 1) - Math.max(Number(firstId) - 1, after ?? 0);
      return true;
    });
    if (needed.length === 0) return [];
    const blocks = await tx.logBlock.findMany({
      where: { serverId: scope.serverId, lastId: { in: needed.map(({ lastId }) => lastId) } },
      orderBy: { lastId: 'asc' },
    });
    const lines = blocks.flatMap(split).filter(isWanted);
    return (isForward ? lines.slice(0, limit) : lines.slice(-limit)).map(parse).toReversed();
  });
}

/** Oldest first. Of a long log it gives the end, which is where a failure is. */
export async function readCallLines(
  deps: ReadDeps,
  scope: LogScope,
  callId: string,
): Promise<{ lines: Line[]; omitted: number }> {
  // The database picks the lines, since a long call's may be spread thinly over every block of a busy server.
  const rows = await deps.db.asTenant(
    scope.tenantId,
    (tx) => tx.$queryRaw<{ id: number; json: string; total: number }[]>`
      SELECT (first_id + place - 1)::float8 AS id, line AS json, count(*) OVER ()::int AS total
      FROM public.log_blocks, string_to_table(lines, chr(10)) WITH ORDINALITY AS split(line, place)
      WHERE server_id = ${scope.serverId}::uuid AND lane <> 'captures' AND created_at >= ${expiryOf(deps.now())}
        AND ${callId}::uuid BETWEEN min_call_id AND max_call_id AND strpos(line, ${markOf(callId)}) > 0
      ORDER BY id DESC LIMIT ${MAX_CALL_LINES}`,
  );
  return { lines: rows.map(parse).toReversed(), omitted: (rows[0]?.total ?? 0) - rows.length };
}

/** Still encrypted. */
export async function findCapture(deps: ReadDeps, scope: LogScope, callId: string): Promise<string | undefined> {
  const block = await deps.db.asTenant(scope.tenantId, (tx) =>
    tx.logBlock.findFirst({ where: { ...kept(deps, scope, 'captures'), ...holding(callId) } }),
  );
  const line = block?.lines.split('\n').find((json) => json.includes(markOf(callId)));
  return line && JSON.parse(line).sealed;
}
