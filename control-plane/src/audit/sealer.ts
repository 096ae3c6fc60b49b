import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@fusegate/platform';
import { sealPage, type SealDeps } from './seal.ts';

const IDLE_MS = 200;
const AFTER_FAILURE_MS = 1000;
/** Other nodes may go on filling the streams. */
const LAST_ROUNDS_MS = 5000;

export interface Sealer {
  /** Seals what is waiting, for a few seconds at most. Whatever is left stays in its stream. */
  stop(): Promise<void>;
}

/** Seals in rounds of one page per tenant, so that a busy tenant cannot starve a quiet one. */
export function startSealer(deps: SealDeps & { log: Log }): Sealer {
  const stopping = new AbortController();

  /** Resolves with the pause before the next round. One stream or tenant that fails holds up no other. */
  async function sealRound(): Promise<number> {
    let pauseMs = IDLE_MS;
    const failed = (err: unknown): void => {
      deps.log.error({ err }, 'could not seal audit events; they wait in their stream');
      if (pauseMs > 0) pauseMs = AFTER_FAILURE_MS;
    };
    const pending = await Promise.all(deps.auditStreams.map((stream) => stream.pendingTenants().catch(failed)));
    for (const tenantId of new Set(pending.flatMap((ids) => ids ?? []))) {
      if (await sealPage(deps, tenantId, 'skip').catch(failed)) pauseMs = 0;
    }
    return pauseMs;
  }

  async function run(): Promise<void> {
    const { signal } = stopping;
    while (!signal.aborted) {
      const pauseMs = await sealRound();
      // The only rejection is the stop, which the loop's condition sees.
      if (pauseMs > 0) await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
    const untilMs = performance.now() + LAST_ROUNDS_MS;
    while ((await sealRound()) === 0 && performance.now() < untilMs);
  }

  const running = run();
  return {
    stop() {
      stopping.abort();
      return running;
    },
  };
}
