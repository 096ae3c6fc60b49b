import { randomBytes, randomUUID } from 'node:crypto';
import { chmod, mkdtempDisposable, readdir, readFile, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDatabase } from '@fusegate/prisma/testing';
import { Redis } from 'ioredis';
import { Client } from 'pg';
import { expect, test } from 'vitest';
import { runFusegate } from './command.ts';
import { freePort } from './loopback.ts';
import { startStack, TEST_STORES } from './stack.ts';

const OTHER_KEY = randomBytes(32).toString('base64');
const WRONG_KEY = /^fail +Master key +FUSEGATE_MASTER_KEY is not the master key.* needs key \w{16}/m;

async function doctor(env, code) {
  const ran = await runFusegate(['doctor'], env);
  const output = ran.stdout + ran.stderr;
  expect(ran).toMatchObject({ code });
  const secrets = [env.FUSEGATE_MASTER_KEY, env.FUSEGATE_ADMIN_TOKEN, 'hunter2'];
  expect(secrets.filter((secret) => secret && output.includes(secret))).toEqual([]);
  return output;
}

async function query(url, text) {
  const client = new Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

async function describeFiles(dir) {
  const names = await readdir(dir, { recursive: true });
  return Promise.all(names.map(async (name) => `${name} ${(await stat(join(dir, name))).mtimeMs}`));
}

test.skipIf(TEST_STORES)(
  'embedded: before the first start, beside a node and after it, changing nothing',
  async () => {
    await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-doctor-'));
    expect(await doctor({ FUSEGATE_DATA_DIR: join(folder.path, 'data') }, 0)).toContain('The first start makes one');
    expect(await readdir(folder.path)).toEqual([]);
    expect(await doctor({ FUSEGATE_MASTER_KEY: 'hunter2' }, 1)).toMatch(/^fail +Settings +FUSEGATE_MASTER_KEY must be/);

    await using stack = await startStack();
    const keyFile = join(stack.env.FUSEGATE_DATA_DIR, 'master.key');
    const output = await doctor(stack.env, 0);
    expect(output).toMatch(/^ok +Schema +Level \d+.*\nok +Master key +Key \w{16} .* is in use/m);
    expect(output).not.toContain((await readFile(keyFile, 'utf8')).trim());

    await stack.node.stop();
    await chmod(keyFile, 0o644);
    const files = await describeFiles(stack.env.FUSEGATE_DATA_DIR);
    const failing = await doctor({ ...stack.env, FUSEGATE_MASTER_KEY: OTHER_KEY }, 1);
    expect(failing).toMatch(WRONG_KEY);
    expect(failing).toMatch(/^fail +Data directory +Other users can reach .*master\.key \(mode 644\)/m);
    expect(await describeFiles(stack.env.FUSEGATE_DATA_DIR)).toEqual(files);
  },
  120_000,
);

test.runIf(TEST_STORES)(
  'production: each store is judged, and an empty database stays empty',
  async () => {
    await using stack = await startStack();
    const { env } = stack;
    expect(await doctor(env, 0)).toMatch(/^ok +PostgreSQL +Row-level security binds all \d\d tenant tables/m);

    const emptyUrl = await createDatabase(TEST_STORES.databaseUrl);
    const redisUrl = Object.assign(new URL(env.REDIS_URL), { username: randomUUID(), password: 'hunter2' });
    const redis = new Redis(env.REDIS_URL);
    await redis
      .acl('SETUSER', redisUrl.username, 'on', '>hunter2', '+@all', '-config')
      .finally(() => redis.disconnect());
    const fresh = await doctor({ ...env, DATABASE_URL: emptyUrl, REDIS_URL: redisUrl.href }, 0);
    expect(fresh).toMatch(/None yet.*The first start takes key.*warn +Redis +Redis does not show its settings/s);
    expect((await query(emptyUrl, `SELECT FROM pg_tables WHERE schemaname = 'public'`)).rowCount).toBe(0);

    const closed = `user:hunter2@127.0.0.1:${await freePort()}`;
    const down = await doctor({ ...env, DATABASE_URL: `postgres://${closed}/x`, REDIS_URL: `redis://${closed}` }, 1);
    expect(down).toMatch(/fail +PostgreSQL +Cannot connect.*fail +Redis +Cannot use.*Walls/s);

    await query(
      env.DATABASE_URL,
      `ALTER TABLE secrets DISABLE ROW LEVEL SECURITY;
     ALTER DATABASE ${new URL(env.DATABASE_URL).pathname.slice(1)} SET synchronous_commit = off;
     CREATE OR REPLACE FUNCTION oldest_schema_level() RETURNS integer LANGUAGE sql RETURN 9999`,
    );
    const failing = await doctor({ ...env, FUSEGATE_MASTER_KEY: OTHER_KEY }, 1);
    expect(failing).toMatch(
      /fail +PostgreSQL +synchronous_commit is off.*does not bind secrets\..*fail +Schema +This release is too old/s,
    );
    expect(failing).toMatch(WRONG_KEY);
    await expect(stack.addNode()).rejects.toThrow(/^fusegate: This release is too old for the database/);
  },
  120_000,
);
