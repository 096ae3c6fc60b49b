import { randomBytes, randomUUID } from 'node:crypto';
import { globSync, readFileSync } from 'node:fs';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createKeyring } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { afterAll, expect, test, vi } from 'vitest';
import { readConfig } from '../config.ts';
import { openInstallation } from '../installation.ts';
import { carryOutRequest, isRotationRequested, requestRotation, rotationAlone } from './embedded.ts';
import { forgetSilentNodes } from './holders.ts';
import { rotate } from './rotate.ts';
import { watchKeys } from './watch.ts';

const db = await openTestDatabase();
const dataDir = await mkdtemp(join(tmpdir(), 'fusegate-keys-'));
afterAll(() => Promise.all([db.close(), rm(dataDir, { recursive: true })]));

const patiently = { timeout: 30_000, interval: 100 };
const planned = { isLeaked: false };
const placeOf = (id) => ({ tenantId: 't', serverId: 's', name: String(id) });
const configOf = (masterKey, previousMasterKey?) => ({
  ...readConfig({ FUSEGATE_DATA_DIR: dataDir }),
  masterKey,
  previousMasterKey,
});

let current = randomBytes(32);
await openInstallation(db, configOf(current));
// A table that no code has heard of.
await db.unscoped.$executeRaw`CREATE TABLE "Later" (id int PRIMARY KEY, "new value" bytea)`;

async function beginRotation() {
  const old = current;
  current = randomBytes(32);
  const config = configOf(current, old);
  const { keys, keyring } = await openInstallation(db, config);
  return { old, config, keys, keyring, run: (options = planned) => rotate(rotationAlone(db, keys), options) };
}

async function store(key, ids) {
  const keyring = createKeyring(key);
  const values = ids.map((id) => Buffer.from(keyring.encrypt(placeOf(id), `value ${id}`)).toString('hex'));
  await db.unscoped.$executeRaw`
    INSERT INTO "Later" SELECT id, decode(value, 'hex') FROM unnest(${ids}::int[], ${values}::text[]) AS given (id, value)
    ON CONFLICT (id) DO UPDATE SET "new value" = excluded."new value"`;
}

async function openAll(key) {
  const keyring = createKeyring(key);
  const rows = await db.unscoped.$queryRaw`SELECT id, "new value" AS value FROM "Later" ORDER BY id`;
  return rows.map(({ id, value }) => keyring.decrypt(placeOf(id), value));
}

test('whatever encrypts puts its value where a rotation finds it, or keeps it only for minutes', () => {
  const inByteaColumns = [
    'control-plane/src/api/client-certificates.ts',
    'control-plane/src/api/secrets.ts',
    'control-plane/src/approvals/webhook-routes.ts',
    'control-plane/src/audit/checkpoint.ts',
    'control-plane/src/oauth/store.ts',
    'control-plane/src/people/api/providers.ts',
    'control-plane/src/people/totp.ts',
    'control-plane/src/sinks/api/manage.ts',
    'gateway/src/approvals/requests.ts',
    'infra/platform/src/accounts/provider.ts',
    'infra/platform/src/accounts/tokens.ts',
    'infra/platform/src/remote/stored.ts',
    'infra/server/src/keys/rotate.ts',
  ];
  // Each of these needs a holder of its own in stored.ts.
  const insideText = ['infra/platform/src/telemetry/captures.ts'];
  const neverStored = [
    'control-plane/src/people/cookies.ts',
    'gateway/src/protocol/request-state.ts',
    'gateway/src/remote/handover.ts',
  ];

  const cwd = join(import.meta.dirname, '../../../..');
  const encrypting = globSync('{control-plane,gateway,infra/platform,infra/server}/src/**/*.ts', { cwd })
    .filter((path) => !path.endsWith('.test.ts'))
    .filter((path) => /\.encrypt\(/.test(readFileSync(join(cwd, path), 'utf8')));
  expect(encrypting.sort()).toEqual([...inByteaColumns, ...insideText, ...neverStored].sort());
});

test('a new column is covered unasked, and digests change while the old ones are still found', async () => {
  const ids = [...Array(3000).keys()];
  await store(current, ids);
  const { old, keyring, run } = await beginRotation();
  const digest = keyring.digestArguments('t', '{}');
  await run();
  expect(await openAll(current)).toEqual(ids.map((id) => `value ${id}`));
  await expect(openAll(old)).rejects.toThrow('not encrypted under');

  const later = (await openInstallation(db, configOf(current))).keyring;
  expect(later.digestArguments('t', '{}')).not.toBe(digest);
  expect(later.digestUnderEveryKey('t', '{}')).toEqual([later.digestArguments('t', '{}'), digest]);
  await db.unscoped.$executeRaw`DELETE FROM "Later" WHERE id > 1`;
});

test('a value that will not open holds the old key back, and the rotation goes on from there', async () => {
  await db.unscoped.$executeRaw`UPDATE "Later" SET "new value" = "new value" || '\\x00'::bytea WHERE id = 0`;
  const { old, run } = await beginRotation();
  await expect(run()).rejects.toThrow('1 in "Later"."new value"');
  await expect(openInstallation(db, configOf(current))).rejects.toThrow('still encrypted under master key');
  await store(old, [0]);
  await run();
  await openInstallation(db, configOf(current));
  expect(await openAll(current)).toEqual(['value 0', 'value 1']);
});

test('a silent node holds a rotation up until the operator says that it is gone', async () => {
  const seenAt = new Date(Date.now() - 600_000);
  await db.unscoped.keyHolder.create({
    data: { id: randomUUID(), host: 'node-7', writes: 'x', accepts: ['x'], seenAt },
  });
  const { old, keyring, run } = await beginRotation();
  await expect(run()).rejects.toThrow(/Nothing was changed.*node-7/);
  expect(keyring.check).toBe(createKeyring(old).check);
  await forgetSilentNodes(db);
  await run();
  expect(keyring.check).toBe(createKeyring(current).check);
});

test.each(['alone', 'among peers'])(
  'a node %s changes its signing key, then retires the old key by itself',
  async (how) => {
    const { old, config, keys, keyring, run } = await beginRotation();
    const cookie = keyring.encrypt(placeOf('cookie'), 'value');
    await run();
    const age = (minutes) =>
      db.unscoped.formerMasterKey.updateMany({ data: { replacedAt: new Date(Date.now() - minutes * 60_000) } });
    const signsWith = (key) => keyring.identityKey.equals(createKeyring(key).identityKey);
    const log = { error: vi.fn<() => void>() };
    await using opened = new AsyncDisposableStack();
    opened.use(
      await watchKeys({
        db,
        keys,
        log,
        config: { ...config, stores: how === 'alone' ? undefined : {} },
      }),
    );
    expect([signsWith(old), keyring.identityKeys.length]).toEqual([true, 2]);

    await age(6);
    await expect.poll(() => signsWith(current), patiently).toBe(true);
    expect(keyring.decrypt(placeOf('cookie'), cookie)).toBe('value');

    // As by a request that was slow to commit.
    await store(old, [0]);
    await age(21);
    await expect.poll(() => keyring.identityKeys.length, patiently).toBe(1);
    expect(() => keyring.decrypt(placeOf('cookie'), cookie)).toThrow('not encrypted under');
    expect(await openAll(current)).toEqual(['value 0', 'value 1']);
    expect(log.error).not.toHaveBeenCalled();
  },
);

test('word of a leak is not lost behind a planned rotation, and replaces the key that it had made', async () => {
  const config = configOf(undefined);
  const keyFile = join(dataDir, 'master.key');
  await writeFile(keyFile, current.toString('base64'));
  const { keys } = await openInstallation(db, config);
  async function expectOnlyNewKeys(leak) {
    const leaked = await leak();
    while (isRotationRequested(dataDir)) await carryOutRequest(db, keys, config);
    const { former } = await keys.sync();
    expect(former.filter(({ retiredAt }) => !retiredAt)).toEqual([]);
    current = Buffer.from(await readFile(keyFile, 'utf8'), 'base64');
    expect(leaked.map(({ check }) => check)).not.toContain(createKeyring(current).check);
    expect(await openAll(current)).toEqual(['value 0', 'value 1']);
  }

  // While the planned one runs.
  await expectOnlyNewKeys(async () => {
    await requestRotation(dataDir, planned);
    const reload = () => requestRotation(dataDir, { isLeaked: true }).then(() => keys.reload());
    await carryOutRequest(db, Object.create(keys, { reload: { value: reload } }), config);
    return keys.given;
  });
  // After it was cut short, with its key in the directory.
  await expectOnlyNewKeys(async () => {
    await writeFile(`${keyFile}.next`, randomBytes(32).toString('base64'));
    await keys.reload();
    await requestRotation(dataDir, { isLeaked: true });
    return keys.given;
  });
});
