import { unavailable, type Admission, type Limit } from '@fusegate/platform';
import type { Visit } from '../visit.ts';
import { explainRefusal } from './limits.ts';

/** For work that spends no admin's limit, and so has one of its own for each principal. Rejects with a Fault. */
export async function admitOwn(
  { admit, release }: Admission,
  { agent, server: { tenantId } }: Pick<Visit, 'agent' | 'server'>,
  { what, perMinute }: { what: string; perMinute: number },
): Promise<void> {
  const limit: Limit = { scope: 'principal', id: `${what}:${agent.principal.id}`, limit: perMinute, windowMs: 60_000 };
  const gate = { tenantId, limits: [limit] };
  const refusal = await admit(`${tenantId} ${limit.id}`, gate).catch((error: unknown) => {
    throw unavailable(`The gateway cannot count ${what} just now.`, error);
  });
  if (refusal) throw explainRefusal(refusal);
  release(gate);
}
