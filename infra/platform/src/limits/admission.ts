// A rate limit keeps at most BUCKETS + 1 counters, each stamped with the time of its newest call. A counter is
// forgotten one window after that time, so a call is counted for up to a bucket too long, and never too short.
// A quota is the same with one counter, stamped with the start of its period.
import { createBatcher } from '../batch.ts';
import { createAdvances, type Advance } from './advances.ts';
import type { Bound } from './bounds.ts';
import { createRunning, type Running } from './running.ts';

export const BUCKETS = 20;

export type Limit = Bound & {
  /** What it is a limit of, for the message. */
  scope: 'token' | 'principal' | 'tool' | 'server' | 'tenant';
  /** Names its counters. Within a tenant, limits with one id and one window or period count together. */
  id: string;
};

/** Everything that a call must pass. */
export interface Gate {
  tenantId: string;
  limits: Limit[];
}

export type Refusal = { reason: 'backlog_full' } | { reason: 'rate_limited'; limit: Limit; retryAfterMs: number };

export interface Admitted {
  admitted: number;
  refusal?: Refusal;
  advance?: Advance;
}

export interface LimitStore {
  /**
   * Admits as many of `count` calls as every limit allows, in one atomic step. The rest consume nothing.
   * `running` holds this node's other calls, and must be read before the first `await`.
   */
  admitCalls(gate: Gate, count: number, running: Running, advanceWanted: number): Promise<Admitted>;
  /** For a store that is a round trip away. `giveBack` never rejects. */
  advancing?: { isUp: () => boolean; giveBack: (gate: Gate, advance: Advance) => Promise<unknown> };
  /** Tells other nodes how many calls this one is running under a cap. */
  report?(tenantId: string, limitId: string, count: number): void;
}

/** Resolves with nothing when the call may run. Rejects when it cannot decide. Calls of one `key` have one gate. */
export type Admit = (key: string, gate: Gate) => Promise<Refusal | undefined>;

export interface Admission {
  admit: Admit;
  /** Ends a call that was admitted through this gate. */
  release: (gate: Gate) => void;
  /** For a node that stops: calls that were counted ahead and never came are not left on anyone's quota. */
  returnAdvances: () => Promise<void>;
}

export function createAdmission(store: LimitStore): Admission {
  const running = createRunning(store.report?.bind(store));

  const { advancing } = store;
  const advances = advancing && createAdvances(advancing.giveBack);

  const enqueue = createBatcher(async (key, gates: Gate[]) => {
    // The cast holds because a batch is never empty. Its last gate has the newest limits.
    const newest = gates.at(-1) as Gate;
    const askedAtMs = performance.now();
    const answer = store.admitCalls(newest, gates.length, running, advances?.wanted(key) ?? 0);
    // Calls hold their places while they are asked about, so that two batches under way cannot take the same ones.
    for (const gate of gates) running.change(gate, 1);
    let admitted = 0;
    try {
      const outcome = await answer;
      admitted = outcome.admitted;
      if (outcome.advance) advances?.keep(key, newest, outcome.advance, askedAtMs);
      return outcome;
    } finally {
      for (const gate of gates.slice(admitted)) running.change(gate, -1);
    }
  });

  return {
    admit(key, gate) {
      if (advancing?.isUp() && advances?.spend(key)) return Promise.resolve(undefined);
      const { index, answer } = enqueue(key, gate);
      return answer.then(({ admitted, refusal }) => (index < admitted ? undefined : refusal));
    },
    release: (gate) => running.change(gate, -1),
    async returnAdvances() {
      await advances?.giveAllBack();
    },
  };
}
