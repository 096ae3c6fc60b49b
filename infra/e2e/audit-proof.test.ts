// The log's own code on a real database, with a clock that the test sets, against the CLI's verifier.
import { spawnSync } from 'node:child_process';
import { randomBytes, randomUUID, randomUUIDv7 } from 'node:crypto';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createKeyring, formatEvent } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { append, lockHead } from '../../control-plane/src/audit/append.ts';
import { extendChain, GENESIS_HASH, headOf } from '../../control-plane/src/audit/chain.ts';
import { keepCheckpoints, listKeys, signCheckpoint } from '../../control-plane/src/audit/checkpoint.ts';
import { exportLog } from '../../control-plane/src/audit/export.ts';
import { pruneAuditLogs } from '../../control-plane/src/audit/prune.ts';
import { readRecords } from '../../control-plane/src/audit/read.ts';
import { readPageOf, search } from '../../control-plane/src/audit/search.ts';
import { toEntry } from '../../control-plane/src/sinks/entries.ts';
import { readLeaders, toPeriod } from '../../control-plane/src/usage/charts.ts';
import { MAX_KEYS } from '../../control-plane/src/usage/roll-up.ts';
import { findCheckpoints, parseKeys } from '../../sdk/src/cli/audit/checkpoints.ts';
import { verifyExport } from '../../sdk/src/cli/audit/verify.ts';

const DAY_MS = 86_400_000;
const START_MS = Date.now() - 20 * DAY_MS;
const db = await openTestDatabase();
afterAll(() => db.close());

const log = { error: ({ err }) => expect.unreachable(String(err)) };
const deps = { db, keyring: createKeyring(randomBytes(32)), now: Date.now, auditStreams: [], log };
const keysOf = async (own) => parseKeys((await listKeys(own))[0].publicKeyPem, 'key.pem');
const keys = await keysOf(deps);
const serverId = randomUUID();

function callAt(tenantId, atMs, fields) {
  const hex = atMs.toString(16).padStart(12, '0');
  const callId = `${hex.slice(0, 8)}-${hex.slice(8)}${randomUUIDv7().slice(13)}`;
  const event = formatEvent({
    type: 'tool.call',
    tenantId,
    serverId,
    verb: 'query',
    outcome: 'ok',
    ...fields,
    callId,
    durationMs: 1,
  });
  return event.replace(/"time":"[^"]*"/, `"time":"${new Date(atMs).toISOString()}"`);
}

/** Each page is a list of [time, fields], sealed in one transaction. */
async function createLog(pages, retentionDays = 400) {
  const tenantId = randomUUID();
  await db.unscoped.auditHead.create({ data: { tenantId, hash: GENESIS_HASH, retentionDays } });
  for (const page of pages) {
    const events = page.map(([atMs, fields]) => callAt(tenantId, atMs, fields));
    await db.asTenant(tenantId, async (tx) =>
      append(tx, await lockHead(tx, tenantId, 'wait'), { events, batchIds: [] }),
    );
  }
  return tenantId;
}

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const linesOf = async (tenantId, period) =>
  (await Array.fromAsync(await exportLog(deps, tenantId, period))).join('').trimEnd().split('\n');
const verify = (lines, options) => verifyExport([Buffer.from(lines.join('\n'))], { keys, ...options });
const toEvent = (record) => `${record.slice(0, record.lastIndexOf(',"seq":'))}}`;
const rehash = (records) => extendChain({ seq: 0, hash: GENESIS_HASH }, records.map(toEvent)).records;
const fourDays = times(4, (day) => times(2, (n) => [START_MS + 5 * day * DAY_MS + n, { tool: 'né' }]));

describe('verifying', async () => {
  const tenantId = await createLog(fourDays);
  const lines = await linesOf(tenantId);
  const [records, closing] = [lines.slice(0, -1), lines.at(-1)];
  const edited = records.with(2, records[2].replace('"ok"', '"no"'));
  const kept = await signCheckpoint(deps, tenantId, headOf(records[5]));
  const earlier = await signCheckpoint(deps, tenantId, { ...headOf(records[5]), first: 1, previous: GENESIS_HASH });

  test('passes a true export, however an editor saved it and however it is read', async () => {
    expect(await verify(lines)).toMatchObject({ firstSeq: 1, checkpoint: { size: 8, tenantId } });
    const saved = Buffer.from(`\ufeff${lines.join(' \r\n\r\n')}\r\n`);
    await verifyExport(
      [...saved].map((byte) => Buffer.of(byte)),
      { keys },
    );
    await expect(verifyExport([Buffer.from(lines.join('\n'), 'utf16le')], { keys })).rejects.toThrow('UTF-16');
  });

  test.each([
    ['an edit', [...edited, closing], 'Line 3: the record with seq 3 does not match'],
    ['an edit with new hashes', [...rehash(edited), closing], 'Line 9: the checkpoint signs another chain'],
    ['a removal', lines.toSpliced(3, 1), 'Line 4: expected seq 4, found seq 5'],
    ['a repeat', lines.toSpliced(3, 0, lines[2]), 'Line 4: expected seq 4, found seq 3'],
    ['a reordering', lines.with(1, lines[2]).with(2, lines[1]), 'Line 2: expected seq 2, found seq 3'],
    ['a cut start', lines.slice(2), 'Line 1: expected seq 1, found seq 3'],
    ['a cut tail', lines.toSpliced(6, 2), 'the records from seq 7 to 8 are missing'],
    ['a cut line', lines.with(4, lines[4].slice(0, 90)), 'Line 5 is neither the record with seq 5'],
    ['only the checkpoint', [closing], 'the records from seq 1 to 8 are missing'],
    ['a missing checkpoint', records, 'The checkpoint is missing: the file ends at line 8, seq 8'],
    ['an empty file', [], 'The checkpoint is missing'],
    ['a record after the checkpoint', [...lines, records[0]], 'Line 10 comes after the checkpoint'],
    ['an earlier export’s checkpoint', [...records, earlier], 'does not cover the records from seq 7 on'],
    ['a tail cut at a checkpoint that a sink was sent', [...records.slice(0, 6), kept], 'Line 7: this checkpoint'],
    [
      'an edited checkpoint',
      [...records.slice(0, 7), closing.replace('"size":8', '"size":7')],
      'does not match its signature',
    ],
  ])('fails %s, and names the place', async (_name, changed, message) => {
    await expect(verify(changed)).rejects.toThrow(message);
  });

  test("the format's own example of a verifier agrees", async () => {
    using directory = mkdtempDisposableSync(join(tmpdir(), 'fusegate-'));
    const save = (name, text) => writeFileSync(join(directory.path, name), text);
    const page = readFileSync(new URL('../../docs/audit-format.md', import.meta.url), 'utf8');
    save('verify.mjs', /```js\n(.*?)```/s.exec(page)[1]);
    save('key.pem', (await listKeys(deps))[0].publicKeyPem);
    const period = await linesOf(tenantId, { since: new Date(START_MS + DAY_MS) });
    const statuses = [lines, period, [...edited, closing], [...records.slice(0, 6), kept]].map((file) => {
      save('audit.ndjson', file.join('\n'));
      return spawnSync(process.execPath, ['verify.mjs', 'audit.ndjson', 'key.pem'], { cwd: directory.path }).status;
    });
    expect(statuses).toEqual([0, 0, 1, 1]);
  });

  test('fails another key', async () => {
    const other = await keysOf({ ...deps, keyring: createKeyring(randomBytes(32)) });
    await expect(verify(lines, { keys: other })).rejects.toThrow('Line 9: the checkpoint is signed with another key');
  });

  test('fails a change to any one byte', async () => {
    const bytes = Buffer.from(lines.join('\n'));
    const flip = fc.asyncProperty(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), async (at, bits) => {
      await expect(verifyExport([Buffer.from(bytes.with(at, bytes[at] ^ bits))], { keys })).rejects.toMatchObject({
        name: 'Fault',
      });
    });
    await fc.assert(flip, { seed: 1, numRuns: 1000 });
  });

  test('finds a kept checkpoint in what a sink gives back, but not one inside an event', () => {
    const checkpoint = JSON.parse(kept);
    const reordered = { host: 'siem', ...Object.fromEntries(Object.entries(checkpoint).reverse()) };
    for (const text of [
      JSON.stringify({ ...checkpoint, size: '6', time: checkpoint.time.replace('Z', '+00:00') }),
      JSON.stringify({ hits: [{ _source: reordered }] }, null, 2),
      `${records[0]}\n${JSON.stringify({ message: kept })}\n`,
      `<110>1 2027-01-01T00:00:00Z host fusegate - - - ${kept}\r\n`,
    ]) {
      expect(findCheckpoints(text)).toEqual([checkpoint]);
    }
    expect(findCheckpoints(JSON.stringify({ ...JSON.parse(records[0]), arguments: { note: kept } }))).toEqual([]);
    const inOcsf = (json) => findCheckpoints(toEntry(json, 'ocsf').json);
    expect(inOcsf(kept)).toEqual([checkpoint]);
    expect(inOcsf(JSON.stringify({ ...JSON.parse(records[0]), tool: kept }))).toEqual([]);
  });

  test("a period that the database's index has shortened at either end does not pass", async () => {
    const own = await createLog(fourDays);
    const period = { since: new Date(START_MS + DAY_MS), until: new Date(START_MS + 12 * DAY_MS) };
    const witnesses = findCheckpoints(await signCheckpoint(deps, own, headOf((await linesOf(own))[7])));
    witnesses.push(...findCheckpoints(await signCheckpoint(deps, own, headOf((await linesOf(own))[3]))));
    const check = async () => verify(await linesOf(own, period), { witnesses });
    const change = (lastSeq, data) => db.unscoped.auditBlock.updateMany({ where: { tenantId: own, lastSeq }, data });
    await check();
    await change(6, { oldest: new Date() });
    await expect(check()).rejects.toThrow('The end of the log was cut');
    await change(4, { newest: new Date(0) });
    await expect(check()).rejects.toThrow('The start of the period is missing');
  });

  test('a chain that is rewritten or cut in the database passes alone, and fails against a kept checkpoint', async () => {
    const witnesses = findCheckpoints(kept);
    expect((await verify(lines, { witnesses })).witnessed).toHaveLength(1);
    await expect(verify(lines, { witnesses: [{ ...witnesses[0], size: 5 }] })).rejects.toThrow(
      'Cannot trust a witness',
    );
    await expect(verify(await linesOf(await createLog(fourDays)), { witnesses })).rejects.toThrow(
      'No kept checkpoint is for tenant',
    );

    for (const [forged, message] of [
      [rehash(edited), 'The log was rewritten between seq 1 and seq 6'],
      [records.slice(0, 4), 'The end of the log was cut'],
    ]) {
      const head = headOf(forged.at(-1));
      const block = { tenantId, firstSeq: 1, lastSeq: head.seq, oldest: new Date(), newest: new Date() };
      await db.unscoped.auditBlock.deleteMany({ where: { tenantId } });
      await db.unscoped.auditBlock.create({ data: { ...block, records: forged.join('\n') } });
      await db.unscoped.auditHead.update({ where: { tenantId }, data: head });
      await verify(await linesOf(tenantId));
      await expect(verify(await linesOf(tenantId), { witnesses })).rejects.toThrow(message);
    }
  });
});

describe('retention', () => {
  const prune = (laterMs = 0) =>
    pruneAuditLogs({ ...deps, now: () => Date.now() + laterMs }, new AbortController().signal);

  test('removes only what has expired, says so, tells a reader what it missed, and leaves the rest verifiable', async () => {
    const [tenantId, neighbour] = [await createLog(fourDays, 12), await createLog(fourDays)];
    await keepCheckpoints(deps);
    await prune();
    const lines = await linesOf(tenantId);
    const witnesses = (await db.unscoped.auditCheckpoint.findMany({ where: { tenantId } })).flatMap(({ line }) =>
      findCheckpoints(line),
    );
    expect(await verify(lines, { witnesses })).toMatchObject({ firstSeq: 5, witnessed: [{ size: 8 }] });
    expect(JSON.parse(lines.at(-2))).toMatchObject({ type: 'audit.pruned', throughSeq: 4, seq: 9 });
    await expect(verify(lines.slice(1))).rejects.toThrow('expected seq 5, found seq 6');
    await expect(verify(lines.with(0, lines[0].replace('"ok"', '"no"')))).rejects.toThrow('seq 5 does not match');
    expect(await readRecords(deps, tenantId, 1)).toMatchObject({ pruned: 3, lastSeq: 9, records: lines.slice(0, -1) });
    expect(await readRecords(deps, tenantId, 7)).toMatchObject({ pruned: 0, records: lines.slice(3, -1) });

    // A period that reaches back past what is kept says how far it does reach.
    const { checkpoint } = await verify(await linesOf(tenantId, { until: new Date(START_MS + 12 * DAY_MS) }));
    expect(checkpoint).toMatchObject({ first: 5, size: 7, since: new Date(START_MS + 10 * DAY_MS + 1).toISOString() });
    for (const period of [{ since: new Date(0) }, { until: new Date(0) }, { until: new Date(8e15) }])
      await verify(await linesOf(tenantId, period));

    await prune(30 * DAY_MS);
    expect(await verify(await linesOf(tenantId))).toMatchObject({ firstSeq: 10, checkpoint: { size: 10 } });
    expect(await linesOf(neighbour)).toHaveLength(9);
  });

  test('removes nothing while a shortened retention is on hold', async () => {
    const tenantId = await createLog(fourDays, 12);
    await db.unscoped.auditHead.update({ where: { tenantId }, data: { heldUntil: new Date(Date.now() + DAY_MS) } });
    await prune();
    expect(await verify(await linesOf(tenantId))).toMatchObject({ firstSeq: 1 });
    await prune(2 * DAY_MS);
    expect((await verify(await linesOf(tenantId))).firstSeq).toBeGreaterThan(1);
  });

  test('a start that is deleted in the database does not pass for a pruned one', async () => {
    const tenantId = await createLog(fourDays);
    const prunedHash = headOf((await linesOf(tenantId))[1]).hash;
    await db.unscoped.auditBlock.deleteMany({ where: { tenantId, lastSeq: 2 } });
    await expect(verify(await linesOf(tenantId))).rejects.toThrow('expected seq 1, found seq 3');
    await db.unscoped.auditHead.update({ where: { tenantId }, data: { prunedSeq: 2, prunedHash } });
    await expect(verify(await linesOf(tenantId))).rejects.toThrow('does not say that retention removed them');
    await expect(verify(await linesOf(tenantId, { since: new Date(0) }))).rejects.toThrow('period is missing');
  });
});

describe('a log of several spans, sealed out of order', async () => {
  const values = {
    tool: ['a', 'b', '%_', 'nul\0"\u2028', 'rare'],
    address: ['::1', '192.0.2.1'],
    outcome: ['ok', 'tool_error'],
  };
  const pageAt = (page) => START_MS + (page % 7 === 6 ? page - 25 : page) * 1000 + 30_000;
  const fieldsOf = (page, n) => ({
    tool: page % 19 === 3 && n === 0 ? 'rare' : values.tool[n % 4],
    address: values.address[(n >> 2) % 2],
    outcome: values.outcome[Number(n % 31 === 0)],
  });
  const tenantId = await createLog(
    times(60, (page) => times(page % 3 ? 250 : 1, (n) => [pageAt(page) + n, fieldsOf(page, n)])),
  );
  const events = (await linesOf(tenantId)).slice(0, -1).map((line) => JSON.parse(line));
  const moment = fc.integer({ min: -2000, max: 95_000 }).map((ms) => new Date(START_MS + ms));
  const period = fc.record({ since: moment, until: moment }, { requiredKeys: [] });
  const isIn = ({ since, until }, { time }) => !(new Date(time) < since) && !(new Date(time) >= until);

  test('a search gives, page by page, exactly what reading all of it would', async () => {
    const facets = Object.fromEntries(Object.entries(values).map(([name, each]) => [name, fc.constantFrom(...each)]));
    const filters = fc.oneof(
      fc.record(facets, { requiredKeys: [] }),
      fc.nat(events.length - 1).map((at) => ({ callId: events[at].callId })),
    );
    const property = fc.asyncProperty(filters, period, fc.boolean(), async (filter, within, isLate) => {
      const found = [];
      let beforeSeq;
      do {
        const page = await readPageOf(search(deps, tenantId, { ...filter, ...within, beforeSeq }), {
          limit: 700,
          isLate: () => isLate,
        });
        found.push(...page.hits.map(({ record }) => headOf(record).seq));
        beforeSeq = page.nextSeq;
      } while (beforeSeq);
      const expected = events.filter(
        (event) => isIn(within, event) && Object.entries(filter).every(([name, value]) => event[name] === value),
      );
      expect(found.join()).toBe(
        expected
          .map(({ seq }) => seq)
          .reverse()
          .join(),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  }, 60_000);

  test('the export of a period verifies, and runs from the record before it to the one after', async () => {
    const property = fc.asyncProperty(period, async (within) => {
      const { firstSeq, checkpoint } = await verify(await linesOf(tenantId, within));
      const inside = events.filter((event) => isIn(within, event));
      if (inside.length === 0) return;
      expect(firstSeq).toBeLessThanOrEqual(inside[0].seq);
      expect(checkpoint.size).toBeGreaterThanOrEqual(inside.at(-1).seq);
      const oldest = events.find((event) => isIn({ since: within.since }, event));
      const newest = events.findLast((event) => isIn({ until: within.until }, event));
      expect(firstSeq).toBe(Math.max(oldest.seq - 1, 1));
      expect(checkpoint.size).toBe(Math.min(newest.seq + 1, events.length));
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  }, 60_000);
});

test('usage tells a bounded number of principals apart, and loses no call', async () => {
  const atMs = Date.now();
  const callsOf = (from, count) =>
    times(count, (n) => [atMs, { tool: 't', principal: { kind: 'jwt', id: `\0${from + n}`, name: '\ud800' } }]);
  const tenantId = await createLog([callsOf(0, MAX_KEYS - 5), callsOf(MAX_KEYS, 50), callsOf(0, 1)]);
  const leaders = await db.asTenant(tenantId, (tx) =>
    readLeaders(tx, toPeriod('24h', atMs), { dimension: 'principal', top: 2 }),
  );
  expect(leaders).toMatchObject([
    { id: null, calls: 45 },
    { id: '\x000', name: '\ud800', calls: 2, p50Ms: 0.5 },
  ]);
  expect(await db.unscoped.usage.count({ where: { tenantId, grain: 'day', dimension: 'principal' } })).toBe(
    MAX_KEYS + 1,
  );
}, 60_000);
