import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@fusegate/platform';
import pLimit from 'p-limit';
import { sealPage, type SealDeps } from './seal.ts';

const IDLE_MS = 200;
/** Each page is a transaction, however few its events. So rounds of many tenants come less often. */
const IDLE_MS_PER_TENANT = 10;
const MAX_IDLE_MS = 2000;
const AFTER_FAILURE_MS = 1000;
/** Other nodes may go on filling the streams. */
const LAST_ROUNDS_MS = 5000;

export interface Sealer {
  /** Seals what is waiting, for a few seconds at most. Whatever is left stays in its stream. */
  stop(): Promise<void>;
}

/**
 * Seals in rounds of one page per tenant, so that a busy tenant cannot starve a quiet one. Those who have more than a
 * page take turns beside the rounds, so that a thousand quiet tenants cannot starve a busy one either.
 */
export function startSealer(deps: SealDeps & { log: Log }): Sealer {
  const stopping = new AbortController();
  const { signal } = stopping;
  const behind = new Map<string, Promise<void>>();
  const inTurn = pLimit(1);
  let hasFailed = false;
  let untilMs = Infinity;

  /** One stream or tenant that fails holds up no other. */
  function failed(err: unknown): void {
    deps.log.error({ err }, 'could not seal audit events; they wait in their stream');
    hasFailed = true;
  }

  const seal = (tenantId: string): Promise<boolean | void> => sealPage(deps, tenantId, 'skip').catch(failed);

  async function sealBacklog(tenantId: string): Promise<void> {
    while (await inTurn(() => performance.now() < untilMs && seal(tenantId)));
    behind.delete(tenantId);
  }

  /** Resolves with the pause before the next round. */
  async function sealRound(): Promise<number> {
    hasFailed = false;
    const pending = await Promise.all(deps.auditStreams.map((stream) => stream.pendingTenants().catch(failed)));
    const tenantIds = new Set(pending.flatMap((ids) => ids ?? []));
    for (const tenantId of tenantIds) {
      if (!behind.has(tenantId) && (await seal(tenantId))) behind.set(tenantId, sealBacklog(tenantId));
    }
    return Math.max(hasFailed ? AFTER_FAILURE_MS : IDLE_MS, Math.min(tenantIds.size * IDLE_MS_PER_TENANT, MAX_IDLE_MS));
  }

  async function run(): Promise<void> {
    // The only rejection of the pause is the stop, which the loop's condition sees.
    while (!signal.aborted) await sleep(await sealRound(), undefined, { signal }).catch(() => {});
    await Promise.all(behind.values());
    await sealRound();
    await Promise.all(behind.values());
  }

  const running = run();
  return {
    stop() {
      untilMs = performance.now() + LAST_ROUNDS_MS;
      stopping.abort();
      return running;
    },
  };
}
