import { Prisma, type Tx } from '@fusegate/prisma';
import { GRAINS, SUM_OF_COUNTS, toMeasures, type Measures } from './counts.ts';
import { toKey } from './roll-up.ts';

export const RANGES = {
  '1h': { grain: 'minute', steps: 60 },
  '24h': { grain: 'hour', steps: 24 },
  '7d': { grain: 'day', steps: 7 },
  '30d': { grain: 'day', steps: 30 },
  '90d': { grain: 'day', steps: 90 },
} as const;

/** The buckets of a range. The last is the one that is still filling. */
export interface Period {
  grain: keyof typeof GRAINS;
  stepMs: number;
  times: Date[];
}

export interface Subject {
  serverId?: string | undefined;
  tool?: string | undefined;
  principalId?: string | undefined;
}

interface Leader extends Measures {
  serverId: string | null;
  serverName: string | null;
  id: string | null;
  name: string | null;
}

export function toPeriod(range: keyof typeof RANGES, nowMs: number): Period {
  const { grain, steps } = RANGES[range];
  const { stepMs } = GRAINS[grain];
  const first = Math.floor(nowMs / stepMs) - steps + 1;
  return { grain, stepMs, times: Array.from({ length: steps }, (_, step) => new Date((first + step) * stepMs)) };
}

/** Naming each bucket lets the primary key go straight to a server's rows in it. */
function rowsOf({ grain, times }: Period, dimension: string, serverIds: string[] | undefined): Prisma.Sql {
  const dimensions = serverIds ? [dimension, `member ${dimension}`] : [dimension];
  return Prisma.sql`grain = ${grain} AND dimension = ANY(${dimensions}::text[])
    AND bucket = ANY(${times.map((time) => time.toISOString())}::timestamptz[])
    ${serverIds ? Prisma.sql`AND server_id = ANY(${serverIds}::uuid[])` : Prisma.empty}`;
}

function fromKey(key: string): string | null {
  return key === '' ? null : JSON.parse(key);
}

export async function readSeries(
  tx: Tx,
  period: Period,
  { serverId, tool, principalId }: Subject,
): Promise<{ total: Measures; series: (Measures & { time: Date })[] }> {
  const dimension = (tool && 'tool') ?? (principalId && 'principal') ?? (serverId && 'server') ?? 'tenant';
  const rows = await tx.$queryRaw<{ bucket: Date | null; counts: number[] }[]>`
    SELECT bucket, ${SUM_OF_COUNTS} AS counts FROM usage
    WHERE ${rowsOf(period, dimension, serverId ? [serverId] : undefined)} AND key = ${toKey(tool ?? principalId)}
    GROUP BY ROLLUP (bucket) HAVING count(*) > 0`;
  const counts = new Map(rows.map((row) => [row.bucket?.getTime(), row.counts]));
  return {
    total: toMeasures(counts.get(undefined)),
    series: period.times.map((time) => ({ time, ...toMeasures(counts.get(time.getTime())) })),
  };
}

/** Those with the most calls. A principal's are summed over the servers that it called. */
export async function readLeaders(
  tx: Tx,
  period: Period,
  {
    dimension,
    serverId,
    top,
  }: { dimension: 'server' | 'tool' | 'principal'; serverId: string | undefined; top: number },
): Promise<Leader[]> {
  const where = rowsOf(period, dimension, serverId ? [serverId] : undefined);
  const server = dimension === 'principal' ? Prisma.sql`NULL::uuid` : Prisma.sql`server_id`;
  const same = dimension === 'principal' ? Prisma.sql`key` : Prisma.sql`server_id, key`;
  // The second limit cuts nothing. Without it the planner expects thousands of rows, and spends its time compiling.
  const rows = await tx.$queryRaw<
    { serverId: string | null; serverName: string | null; key: string; label: string; counts: number[] }[]
  >`
    WITH leaders AS MATERIALIZED (
      SELECT ${same} FROM usage WHERE ${where} GROUP BY ${same} ORDER BY sum(counts[1]) DESC, ${same} LIMIT ${top}
    ), summed AS (
      SELECT ${server} AS "serverId", key, max(label) AS label, ${SUM_OF_COUNTS} AS counts FROM usage
      WHERE ${where} AND ((${same}) IN (SELECT * FROM leaders)) IS TRUE GROUP BY ${same} LIMIT ${top}
    )
    SELECT summed.*, (SELECT name FROM servers WHERE id = "serverId") AS "serverName" FROM summed ORDER BY counts[1] DESC, key`;
  return rows.map(({ key, label, counts, ...place }) => ({
    ...place,
    id: fromKey(key),
    name: fromKey(label || key),
    ...toMeasures(counts),
  }));
}

export async function readServers(
  tx: Tx,
  period: Period,
  serverIds: string[],
): Promise<(Measures & { serverId: string; callsByStep: number[] })[]> {
  const rows = await tx.$queryRaw<{ serverId: string; counts: number[]; times: number[]; calls: number[] }[]>`
    SELECT server_id AS "serverId", ${SUM_OF_COUNTS} AS counts,
      array_agg(date_part('epoch', bucket) * 1000) AS times, array_agg(counts[1]) AS calls
    FROM usage WHERE ${rowsOf(period, 'server', serverIds)} GROUP BY server_id`;
  const byId = new Map(rows.map((row) => [row.serverId, row]));
  return serverIds.map((serverId) => {
    const row = byId.get(serverId);
    const callsByStep = period.times.map((time) => row?.calls[row.times.indexOf(time.getTime())] ?? 0);
    return { serverId, ...toMeasures(row?.counts), callsByStep };
  });
}
