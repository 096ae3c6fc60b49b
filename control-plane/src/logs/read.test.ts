import { randomUUID, randomUUIDv7 } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { afterAll, expect, test } from 'vitest';
import { pruneLogs } from './prune.ts';
import { findCapture, readCallLines, readLines } from './read.ts';
import { createStackMapper } from './stacks.ts';

const DAY_MS = 86_400_000;
const db = await openTestDatabase();
afterAll(() => db.close());

async function createScope() {
  const [tenantId, serverId] = [randomUUID(), randomUUID()];
  await db.unscoped.tenant.create({ data: { id: tenantId, name: 'acme' } });
  await db.unscoped.server.create({ data: { id: serverId, tenantId, name: 'test' } });
  return { tenantId, serverId };
}

async function append(scope, lane, lines) {
  const callIds = lines.map(({ callId }) => callId).toSorted();
  const block = { ...scope, lane, minCallId: callIds[0], maxCallId: callIds.at(-1), count: lines.length };
  const json = JSON.stringify([{ ...block, lines: lines.map((line) => JSON.stringify(line)).join('\n') }]);
  await db.unscoped.$executeRaw`SELECT public.append_logs(${json}::json, 1000000)`;
}

test('lines and captures are read for 7 days, and then pruned', async () => {
  const [scope, callId] = [await createScope(), randomUUIDv7()];
  await append(scope, 'output', [{ callId, text: 'a line' }]);
  await append(scope, 'captures', [{ callId, sealed: 'a capture' }]);
  const after = async (days: number) => {
    const deps = { db, now: () => Date.now() + days * DAY_MS };
    const read = [
      (await readLines(deps, scope, { limit: 10 })).length,
      (await readCallLines(deps, scope, callId)).lines.length,
      await findCapture(deps, scope, callId),
    ];
    await pruneLogs(deps);
    return [...read, await db.unscoped.logBlock.count({ where: scope })];
  };
  expect(await after(6.9)).toEqual([1, 1, 'a capture', 2]);
  expect(await after(7.1)).toEqual([0, 0, undefined, 0]);
});

test("a long call gives its last lines, and none that only quote the call's id", async () => {
  const [scope, callId] = [await createScope(), randomUUIDv7()];
  const own = Array.from({ length: 510 }, (_, n) => ({ callId, text: String(n) }));
  await append(scope, 'output', [...own, { callId: randomUUIDv7(), text: `","callId":"${callId}"` }]);
  const { lines, omitted } = await readCallLines({ db, now: Date.now }, scope, callId);
  expect([omitted, lines.length, lines[0].text, lines.at(-1).text]).toEqual([10, 500, '10', '509']);
});

test.each([
  ['is sound', 'AAAA', 'Error\n    at src/a.ts:1:1'],
  ['is missing', undefined, 'Error\n    at f (connector.js:1:1)'],
  ['is too large to decode', `AAAA${';'.repeat(1_000_000)}`, 'Error\n    at f (connector.js:1:1)'],
  ['names a source that it lacks', 'AgBAA', 'Error'],
])('a stack can be read when its source map %s', async (_what, mappings, text) => {
  const scope = await createScope();
  const sourceMap = mappings && gzipSync(JSON.stringify({ version: 3, sources: ['src/a.ts'], names: [], mappings }));
  const data = { ...scope, id: randomUUID(), hash: 'h', bundle: Buffer.alloc(0), manifest: '{}', sourceMap };
  await db.unscoped.deployment.create({ data });
  const lines = [{ id: 1, bundleHash: 'h', text: 'Error\n    at f (connector.js:1:1)' }];
  expect(await createStackMapper(db)(scope, lines)).toMatchObject([{ text }]);
});
