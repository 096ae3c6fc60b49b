// A limit keeps at most BUCKETS + 1 counters, each stamped with the time of its newest call. A counter is
// forgotten one window after that time, so a call is counted for up to a bucket too long, and never too short.
import { createBatcher } from '../batch.ts';

export const BUCKETS = 20;

export interface Limit {
  scope: 'token' | 'server' | 'tenant';
  /** The id of the token, server or tenant. */
  id: string;
  limit: number;
  windowMs: number;
}

/** Everything that one principal's calls must pass. */
export interface Gate {
  tenantId: string;
  limits: Limit[];
}

export type Refusal = { reason: 'backlog_full' } | { reason: 'rate_limited'; limit: Limit; retryAfterMs: number };

/** Admits as many of `count` calls as every limit allows, in one atomic step. The rest consume nothing. */
export type AdmitCalls = (gate: Gate, count: number) => Promise<{ admitted: number; refusal?: Refusal }>;

/** Resolves with nothing when the call may run. Rejects when it cannot decide. */
export type Admit = (principalId: string, gate: Gate) => Promise<Refusal | undefined>;

export function createAdmit(admitCalls: AdmitCalls): Admit {
  // The cast holds because a batch is never empty. Its last gate has the newest limits.
  const enqueue = createBatcher((_principalId, gates: Gate[]) => admitCalls(gates.at(-1) as Gate, gates.length));
  return (principalId, gate) => {
    const { index, answer } = enqueue(principalId, gate);
    return answer.then(({ admitted, refusal }) => (index < admitted ? undefined : refusal));
  };
}
