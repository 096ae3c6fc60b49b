import { randomUUID } from 'node:crypto';
import { formatEvent } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { GENESIS_HASH } from './chain.ts';
import { startSealer } from './sealer.ts';

test('a busy tenant and many quiet ones do not wait for each other', async () => {
  await using db = await openTestDatabase();
  const busy = randomUUID();
  const quiet = Array.from({ length: 30 }, () => randomUUID());
  const data = [busy, ...quiet].map((tenantId) => ({ tenantId, hash: GENESIS_HASH }));
  await db.unscoped.auditHead.createMany({ data });
  const sealed = [];
  const endless = {
    pendingTenants: async () => [busy, ...quiet],
    read: async (tenantId) => ({
      batches: [formatEvent({ type: 'test', tenantId })],
      isFull: tenantId === busy,
      acknowledge: async () => void sealed.push(tenantId),
    }),
  };

  const sealer = startSealer({ db, auditStreams: [endless], log: pino({ enabled: false }) });
  await expect.poll(() => sealed, { timeout: 30_000 }).toContain(quiet.at(-1));
  await sealer.stop();
  const firstRound = sealed.slice(0, sealed.indexOf(quiet.at(-1)));
  expect(firstRound.filter((tenantId) => tenantId === busy).length).toBeGreaterThan(5);
  const head = await db.unscoped.auditHead.findUnique({ where: { tenantId: busy } });
  expect(Number(head.seq)).toBe(sealed.filter((tenantId) => tenantId === busy).length);
});

test('stopping seals every page that waits', async () => {
  await using db = await openTestDatabase();
  const tenantId = randomUUID();
  await db.unscoped.auditHead.create({ data: { tenantId, hash: GENESIS_HASH } });
  let pages = 5;
  const stream = {
    pendingTenants: async () => (pages > 0 ? [tenantId] : []),
    read: async () => ({
      batches: [formatEvent({ type: 'test', tenantId })],
      isFull: pages > 1,
      acknowledge: async () => {
        pages--;
      },
    }),
  };

  await startSealer({ db, auditStreams: [stream], log: pino({ enabled: false }) }).stop();
  expect(pages).toBe(0);
});
