import { randomUUID } from 'node:crypto';
import { formatEvent, openBackends } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { GENESIS_HASH } from './chain.ts';
import { sealPage } from './seal.ts';

test('events that come again, because a sealer died before it acknowledged them, are sealed once', async () => {
  await using db = await openTestDatabase();
  const backends = await openBackends({
    db,
    installationId: randomUUID(),
    redisUrl: process.env.TEST_REDIS_URL,
    log: pino({ enabled: false }),
  });
  const { auditStreams } = backends;
  const tenantId = randomUUID();
  await db.asTenant(tenantId, (tx) => tx.auditHead.create({ data: { tenantId, hash: GENESIS_HASH } }));
  const forgetful = auditStreams.map((stream) => ({
    read: async (...args) => ({ ...(await stream.read(...args)), acknowledge: async () => {} }),
  }));

  for (const n of [1, 2, 3]) {
    await backends.record(tenantId, formatEvent({ type: 'test', tenantId, n }));
    await Promise.all(
      [1, 2].map(() => sealPage({ db, auditStreams: n < 3 ? forgetful : auditStreams }, tenantId, 'wait')),
    );
  }
  const blocks = await db.asTenant(tenantId, (tx) => tx.auditBlock.findMany({ orderBy: { lastSeq: 'asc' } }));
  const events = blocks.flatMap(({ records }) => records.split('\n').map((line) => JSON.parse(line)));
  expect(events).toMatchObject([1, 2, 3].map((n) => ({ n, seq: n })));
  backends.close();
});
