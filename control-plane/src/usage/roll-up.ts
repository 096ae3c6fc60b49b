// Runs in the sealer's transaction, so each call is counted exactly once, and only one writer touches a tenant's rows.
import { eventTimeOf } from '@fusegate/platform';
import type { Database, SqlTx } from '@fusegate/prisma';
import type { Facts, Summary } from '../audit/summary.ts';
import {
  CALLS,
  ERRORS,
  GRAINS,
  HISTOGRAM,
  LATENCY_BOUNDS_MS,
  NO_SERVER,
  noCounts,
  OLD_PLUS_NEW_COUNTS,
  REFUSALS,
  SUM_OF_COUNTS,
  TOTAL_MS,
} from './counts.ts';

/** The tools, and the principals, that one bucket of a tenant tells apart. Later ones are summed under an empty key. */
export const MAX_KEYS = 2000;
const MAX_KEY_CHARS = 300;
const NOT_ERRORS = ['ok', 'input_required', 'cancelled'];

/**
 * A call to a virtual server counts for its members too. Their shares of tools and principals are kept apart, so that
 * a sum over the tenant has each call once.
 */
const DIMENSIONS = ['tenant', 'server', 'tool', 'principal', 'member tool', 'member principal'] as const;

interface Cell {
  minute: string;
  dimension: (typeof DIMENSIONS)[number];
  server_id: string;
  key: string;
  label: string;
  counts: number[];
}

/** As JSON, since PostgreSQL's text holds neither NUL nor a lone surrogate. */
export function toKey(text: string | undefined): string {
  return text === undefined ? '' : JSON.stringify(text.slice(0, MAX_KEY_CHARS));
}

function add({ counts }: Cell, index: number, amount: number): void {
  counts[index] = (counts[index] ?? 0) + amount;
}

function countCall(cells: Cell[], { refused, outcome = '' }: Facts, durationMs: number): void {
  let bucket = 0;
  while (durationMs > (LATENCY_BOUNDS_MS[bucket] ?? Infinity)) bucket++;
  const isError = !refused && !NOT_ERRORS.includes(outcome);
  for (const cell of cells) {
    add(cell, CALLS, 1);
    add(cell, refused ? REFUSALS : HISTOGRAM + bucket, 1);
    if (!refused) add(cell, TOTAL_MS, durationMs);
    if (isError) add(cell, ERRORS, 1);
  }
}

function countFolded(cell: Cell, count: number): void {
  add(cell, CALLS, count);
  add(cell, REFUSALS, count);
}

function toCells(events: string[], summaries: Summary[]): Cell[] {
  const cells = new Map<string, Cell>();
  const cellsByFacts = new Map<Facts, Cell[]>();
  let minute = '';

  function cellOf(
    dimension: Cell['dimension'],
    serverId = NO_SERVER,
    { id, name }: { id?: string; name?: string } = {},
  ): Cell {
    const place = `${minute}${dimension}${serverId}${id}`;
    let cell = cells.get(place);
    if (!cell) {
      cell = {
        minute: `${minute}Z`,
        dimension,
        server_id: serverId,
        key: toKey(id),
        label: toKey(name),
        counts: noCounts(),
      };
      cells.set(place, cell);
    }
    return cell;
  }

  function cellsOf(facts: Facts): Cell[] {
    const { serverId, verb, tool, principal, members = [] } = facts;
    // Only what the server offers has a verb. Any other name is the caller's invention.
    const own = cellsByFacts.get(facts) ?? [
      cellOf('tenant'),
      cellOf('server', serverId),
      cellOf('tool', serverId, { id: verb && tool }),
      cellOf('principal', serverId, principal),
      ...members.flatMap((member) => [
        cellOf('server', member.serverId),
        cellOf('member tool', member.serverId, { id: member.tool }),
        cellOf('member principal', member.serverId, principal),
      ]),
    ];
    cellsByFacts.set(facts, own);
    return own;
  }

  for (const [index, { facts, durationMs }] of summaries.entries()) {
    const own = eventTimeOf(events[index] ?? '').slice(0, 16);
    if (own !== minute) cellsByFacts.clear();
    minute = own;
    if (durationMs !== undefined) countCall(cellsOf(facts), facts, durationMs);
    else if (facts.type === 'tool.refusals') {
      countFolded(cellOf('tenant'), facts.count ?? 0);
      for (const [serverId, count] of Object.entries(facts.servers ?? {}))
        countFolded(cellOf('server', serverId), count);
    }
  }
  return [...cells.values()];
}

export async function rollUp(
  tx: SqlTx,
  tenantId: string,
  { events, summaries }: { events: string[]; summaries: Summary[] },
): Promise<void> {
  const cells = toCells(events, summaries);
  if (cells.length === 0) return;
  await tx.$executeRaw`
    WITH given AS (
      SELECT grain, dimension, date_trunc(grain, minute, 'UTC') AS bucket, server_id, key, label, counts
      FROM json_to_recordset(${JSON.stringify(cells)}::text::json)
        AS cell(minute timestamptz, dimension text, server_id uuid, key text, label text, counts float8[]),
        unnest(ARRAY['minute', 'hour', 'day']) grain
    ), checked AS MATERIALIZED (
      SELECT given.*, key <> '' AND (
        SELECT true FROM usage WHERE (tenant_id, grain, dimension, bucket, server_id, key) =
          (${tenantId}::uuid, given.grain, given.dimension, given.bucket, given.server_id, given.key)
      ) IS NULL AS is_new FROM given
    ), room AS MATERIALIZED (
      SELECT grain, dimension, bucket, ${MAX_KEYS}::int - (
        SELECT count(*) FROM usage WHERE key <> '' AND (tenant_id, grain, dimension, bucket) =
          (${tenantId}::uuid, checked.grain, checked.dimension, checked.bucket)
      ) AS free FROM checked WHERE is_new GROUP BY 1, 2, 3
    ), placed AS (
      SELECT checked.*, NOT is_new
        OR dense_rank() OVER (PARTITION BY is_new, grain, dimension, bucket ORDER BY server_id, key COLLATE "C") <= free AS fits
      FROM checked LEFT JOIN room USING (grain, dimension, bucket)
    )
    INSERT INTO usage (tenant_id, grain, dimension, bucket, server_id, key, label, counts)
    SELECT ${tenantId}::uuid, grain, dimension, bucket, server_id, CASE WHEN fits THEN key ELSE '' END,
      max(CASE WHEN fits THEN label ELSE '' END), ${SUM_OF_COUNTS}
    FROM placed GROUP BY 2, 3, 4, 5, 6
    ON CONFLICT (tenant_id, grain, dimension, bucket, server_id, key)
    DO UPDATE SET label = excluded.label, counts = ${OLD_PLUS_NEW_COUNTS}`;
}

export async function pruneUsage(db: Database, tenantId: string, nowMs: number): Promise<void> {
  const dimension = { in: [...DIMENSIONS] };
  const OR = Object.entries(GRAINS).map(([grain, { keptMs }]) => ({
    grain,
    dimension,
    bucket: { lt: new Date(nowMs - keptMs) },
  }));
  await db.asTenant(tenantId, (tx) => tx.usage.deleteMany({ where: { OR } }));
}
