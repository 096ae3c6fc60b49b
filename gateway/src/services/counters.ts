// The rate limits that a connector keeps for itself. The guest chooses their keys, so each node bounds how many
// counters one tenant can have it create.
import { hash } from 'node:crypto';
import { unavailable, type Admit } from '@fusegate/platform';
import { Fault, type HostServices } from '@fusegate/sdk/contracts';

export const MAX_COUNTERS = 50_000;
const SWEEP_EVERY_MS = 10_000;

type CountCall = (
  server: { tenantId: string; serverId: string },
  request: Parameters<HostServices['admit']>[0],
) => ReturnType<HostServices['admit']>;

export function createCounters(admit: Admit, now: () => number): CountCall {
  /** By tenant, then by counter: when it expires. */
  const tenants = new Map<string, Map<string, number>>();
  let sweptAtMs = now();

  function sweep(nowMs: number): void {
    sweptAtMs = nowMs;
    for (const [tenantId, counters] of tenants) {
      for (const [id, expiresAtMs] of counters) if (expiresAtMs <= nowMs) counters.delete(id);
      if (counters.size === 0) tenants.delete(tenantId);
    }
  }

  return async ({ tenantId, serverId }, { key, limit, windowMs }) => {
    const nowMs = now();
    if (nowMs - sweptAtMs >= SWEEP_EVERY_MS) sweep(nowMs);
    // A digest has a fixed size, and can never equal the id of a limit that an admin set.
    const id = hash('sha256', JSON.stringify([serverId, key, windowMs]), 'base64url');
    const counters = tenants.get(tenantId) ?? new Map<string, number>();
    if (counters.size >= MAX_COUNTERS && !counters.has(id)) {
      throw new Fault('rate_limited', `A tenant's connectors may count ${MAX_COUNTERS} rate-limit keys at a time.`);
    }
    tenants.set(tenantId, counters.set(id, nowMs + windowMs));

    const refusal = await admit(`${id}:${limit}`, { tenantId, limits: [{ scope: 'server', id, limit, windowMs }] });
    if (refusal?.reason === 'backlog_full') throw unavailable("This tenant's audit log has fallen behind.");
    return refusal ? { retryAfterMs: refusal.retryAfterMs } : null;
  };
}
