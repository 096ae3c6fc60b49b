// Takes servers' log lines to the database. No call waits for it, and it is bounded three ways: a rate for each
// server, the memory of what waits, and a share of the database's time. What is over a bound is dropped and counted.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@fusegate/platform';
import { isDatabaseDown, type Database, type LogLane } from '@fusegate/prisma';
import type { StoredLogLine } from '@fusegate/sdk/contracts';
import { LRUCache } from 'lru-cache';

/** These three hold for each lane of each server. */
export const CHARS_PER_SECOND = 50_000;
export const BURST_CHARS = 250_000;
const LANE_BYTES = 16_000_000;

export const MAX_WAITING_CHARS = 32_000_000;
const WRITE_CHARS = 250_000;
const GATHER_MS = 200;
const RETRY_MS = 1000;
/** Each write is followed by a rest this many times as long. */
const REST_RATIO = 4;

export interface LogSource {
  tenantId: string;
  serverId: string;
}

interface Block extends LogSource {
  lane: LogLane;
  minCallId?: string;
  maxCallId?: string;
  lines: string[];
  chars: number;
  dropped: number;
}

/** What one tenant has waiting. Its blocks are in the order of arrival, so that every server gets its turn. */
interface Share {
  blocks: Map<string, Block>;
  chars: number;
}

interface Budget extends Record<LogLane, number> {
  filledAtMs: number;
}

export interface LogStore {
  /** `format` gives one line of JSON, and is not called for a line that is dropped. */
  add(source: LogSource, place: { lane: LogLane; callId: string | undefined }, format: () => string): void;
  readonly counts: { stored: number; dropped: number };
  /** Stores what still waits. */
  close(): Promise<void>;
}

interface LogStoreDeps {
  db: Database;
  now: () => number;
  log: Log;
  laneBytes?: number;
}

/** Output and errors share a block, which keeps them in order. */
function keyOf(serverId: string, lane: LogLane): string {
  return lane === 'captures' ? `${serverId} ${lane}` : serverId;
}

export function createLogStore({ db, now, log, laneBytes = LANE_BYTES }: LogStoreDeps): LogStore {
  const budgets = new LRUCache<string, Budget>({
    max: 20_000,
    memoMethod: () => ({ output: BURST_CHARS, errors: BURST_CHARS, captures: BURST_CHARS, filledAtMs: now() }),
  });
  /** By tenant, in the order of their turns. */
  const waiting = new Map<string, Share>();
  const counts = { stored: 0, dropped: 0 };
  const closing = new AbortController();
  let waitingChars = 0;
  let writing: Promise<void> | undefined;

  function budgetOf(serverId: string): Budget {
    const budget = budgets.memo(serverId);
    const gain = (Math.max(0, now() - budget.filledAtMs) * CHARS_PER_SECOND) / 1000;
    budget.filledAtMs = now();
    for (const lane of ['output', 'errors', 'captures'] as const)
      budget[lane] = Math.min(BURST_CHARS, budget[lane] + gain);
    return budget;
  }

  function shareOf(tenantId: string): Share {
    let share = waiting.get(tenantId);
    if (!share) waiting.set(tenantId, (share = { blocks: new Map(), chars: 0 }));
    writing ??= writeAll();
    return share;
  }

  function blockOf({ blocks }: Share, { tenantId, serverId }: LogSource, lane: LogLane): Block {
    const key = keyOf(serverId, lane);
    let block = blocks.get(key);
    if (!block) blocks.set(key, (block = { tenantId, serverId, lane, lines: [], chars: 0, dropped: 0 }));
    return block;
  }

  /** A turn is one block, and a tenant that has more goes to the back. */
  function takeBlocks(): Block[] {
    const blocks: Block[] = [];
    let chars = 0;
    for (const [tenantId, share] of waiting) {
      waiting.delete(tenantId);
      const block = share.blocks.values().next().value;
      if (!block) continue;
      share.blocks.delete(keyOf(block.serverId, block.lane));
      if (share.blocks.size > 0) waiting.set(tenantId, share);
      share.chars -= block.chars;
      waitingChars -= block.chars;
      blocks.push(block);
      if ((chars += Math.max(block.chars, 1000)) >= WRITE_CHARS) break;
    }
    return blocks;
  }

  function toRow({ lines, dropped, chars: _chars, ...block }: Block): object {
    const text = `Logging faster than can be stored. Lines or captures dropped: ${dropped}.`;
    const notice: StoredLogLine = { time: new Date(now()).toISOString(), source: 'gateway', level: 'warn', text };
    const all = dropped > 0 ? [...lines, JSON.stringify(notice)] : lines;
    return { ...block, count: all.length, lines: all.join('\n') };
  }

  /** Cut short by `close`. */
  function rest(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: closing.signal }).catch(() => {});
  }

  /** Outlasts an outage. Says whether the blocks were stored. */
  async function write(blocks: Block[]): Promise<boolean> {
    const json = JSON.stringify(blocks.map(toRow));
    for (;;) {
      const startedAtMs = performance.now();
      try {
        await db.unscoped.$executeRaw`SELECT public.append_logs(${json}::json, ${laneBytes}::bigint)`;
        await rest(REST_RATIO * (performance.now() - startedAtMs));
        return true;
      } catch (error) {
        if (closing.signal.aborted || !isDatabaseDown(error)) {
          log.error({ err: error }, 'could not store connector logs');
          return false;
        }
        await rest(RETRY_MS);
      }
    }
  }

  async function writeAll(): Promise<void> {
    do {
      await rest(waitingChars < WRITE_CHARS ? GATHER_MS : 0);
      const blocks = takeBlocks();
      const isStored = await write(blocks);
      for (const { lines } of blocks) counts[isStored ? 'stored' : 'dropped'] += lines.length;
      if (!isStored && closing.signal.aborted) waiting.clear();
    } while (waiting.size > 0);
    writing = undefined;
  }

  return {
    counts,
    add(source, { lane, callId }, format) {
      const budget = budgetOf(source.serverId);
      const share = shareOf(source.tenantId);
      const blockChars = share.blocks.get(keyOf(source.serverId, lane))?.chars ?? 0;
      const maxBlockChars = lane === 'errors' ? 2 * BURST_CHARS : BURST_CHARS;
      // A tenant holds no more than is still free, so those that flood always leave room for one that does not.
      const isOverShare = share.chars >= MAX_WAITING_CHARS - waitingChars;
      if (budget[lane] <= 0 || blockChars >= maxBlockChars || isOverShare) {
        counts.dropped++;
        blockOf(share, source, 'output').dropped++;
        return;
      }
      const line = format();
      const block = blockOf(share, source, lane);
      budget[lane] -= line.length;
      waitingChars += line.length;
      share.chars += line.length;
      block.chars += line.length;
      block.lines.push(line);
      // The lines around an error are kept as long as it is.
      if (lane === 'errors') block.lane = lane;
      if (callId && !(block.minCallId && block.minCallId < callId)) block.minCallId = callId;
      if (callId && !(block.maxCallId && block.maxCallId > callId)) block.maxCallId = callId;
    },
    async close() {
      closing.abort();
      await writing;
    },
  };
}
