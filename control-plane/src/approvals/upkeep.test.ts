import { randomUUID } from 'node:crypto';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { afterAll, expect, test } from 'vitest';
import { prune } from './upkeep.ts';

const db = await openTestDatabase();
afterAll(() => db.close());

test('a request is kept for 30 days after its end, and until the sweep has ended it', async () => {
  const id = randomUUID();
  const call = { tenantId: id, serverId: id, deploymentId: id, principalId: id, tool: 'pay', route: [], caller: {} };
  const terms = { fingerprint: '', isRedacted: false, approverRole: 'admin', allowSelf: false, expiresAfterMs: 1000 };
  const row = (status, days) => ({
    ...call,
    ...terms,
    id: randomUUID(),
    status,
    expiresAt: new Date(Date.now() - days * 86_400_000),
  });
  const kept = [row('used', 29.9), row('waiting', 31), row('approved', 31)];
  const old = Array.from({ length: 450 }, (_, at) => row(['used', 'denied', 'expired'][at % 3], 30.1));
  await db.unscoped.callApproval.createMany({ data: [...kept, ...old] });
  await prune({ db, now: Date.now }, new AbortController().signal);
  const left = await db.unscoped.callApproval.findMany({ where: { tenantId: id } });
  expect(new Set(left.map((each) => each.id))).toEqual(new Set(kept.map((each) => each.id)));
});
