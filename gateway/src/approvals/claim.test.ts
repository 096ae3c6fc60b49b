import { randomBytes, randomUUID } from 'node:crypto';
import { createKeyring } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { Fault } from '@fusegate/sdk/contracts';
import { pino } from 'pino';
import { afterAll, expect, test } from 'vitest';
import { holdClaim, takeClaim } from './claim.ts';
import { findOrRequest } from './requests.ts';

const db = await openTestDatabase();
const keyring = createKeyring(randomBytes(32));
const deps = { db, keyring, now: Date.now, log: pino({ enabled: false }) };
afterAll(() => db.close());

async function createApproved() {
  const tenantId = randomUUID();
  const subject = {
    tenantId,
    serverId: randomUUID(),
    tool: 'refund',
    route: [],
    deploymentId: randomUUID(),
    principal: { kind: 'person', id: randomUUID(), name: 'caller', tenantId },
    terms: { approverRole: 'admin', allowSelf: false, expiresAfterMs: 3_600_000 },
    argumentsJson: '{}',
    isRedacted: false,
    fingerprint: 'one call',
    fingerprints: ['one call'],
  };
  const asking = { keyring, callId: randomUUID(), nowMs: Date.now() };
  const { id } = (await db.asTenant(tenantId, (tx) => findOrRequest(tx, subject, asking))).request;
  const request = await db.unscoped.callApproval.update({ where: { id }, data: { status: 'approved' } });
  return {
    claim: async (laterMs = 0) => {
      const callId = randomUUID();
      const isTaken = await db.asTenant(tenantId, (tx) => takeClaim(tx, request, callId, Date.now() + laterMs));
      return isTaken && holdClaim(deps, { request, subject, callId });
    },
    steps: async () => {
      const rows = await db.unscoped.auditOutbox.findMany({ where: { tenantId }, orderBy: { id: 'asc' } });
      return rows.map(({ events }) => JSON.parse(events).type.replace('call_approval.', ''));
    },
  };
}

test('a call that certainly did not start gives its approval back, and one that may have does not', async () => {
  const { claim, steps } = await createApproved();
  const refused = await claim();
  await refused.spend();
  await refused.settle({ fault: new Fault('too_many_calls', '', { retryAfterMs: 1000 }) });
  const lost = await claim();
  await lost.spend();
  await lost.settle({ fault: new Fault('outcome_unknown', ''), hasRun: true });
  expect(await claim(60_000)).toBe(false);
  expect(await steps()).toEqual(['requested', 'used', 'restored', 'used']);
});

test("a stalled node's claim passes to another call, and it can then neither spend the approval nor restore it", async () => {
  const { claim, steps } = await createApproved();
  const stalled = await claim();
  expect(await claim(20_000)).toBe(false);
  const next = await claim(31_000);
  await expect(stalled.spend()).rejects.toThrow(/expired/);
  await next.spend();
  await stalled.settle(undefined);
  expect(await claim(120_000)).toBe(false);
  expect(await steps()).toEqual(['requested', 'used']);
});
