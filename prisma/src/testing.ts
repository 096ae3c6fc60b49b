import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from 'pg';
import { type Database, openDatabase } from './database.ts';

/** Makes an empty database on the server that `databaseUrl` names, and gives its URL. */
export async function createDatabase(databaseUrl: string): Promise<string> {
  const name = `fusegate_${randomUUID().replaceAll('-', '')}`;
  const client = new Client(databaseUrl);
  await client.connect();
  await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
  const url = new URL(databaseUrl);
  url.pathname = name;
  return url.href;
}

/** A new, migrated database: on PostgreSQL when TEST_DATABASE_URL is set, else embedded in a temporary folder. */
export async function openTestDatabase(): Promise<Database & AsyncDisposable> {
  const serverUrl = process.env.TEST_DATABASE_URL;
  const source = serverUrl
    ? { url: await createDatabase(serverUrl) }
    : { dataDir: await mkdtemp(join(tmpdir(), 'fusegate-test-')) };
  // Tests run this file from source, so its own place is known.
  const db = await openDatabase({ distDir: join(import.meta.dirname, '../../dist'), source, onError: console.error });

  async function close(): Promise<void> {
    await db.close();
    if (source.dataDir) await rm(source.dataDir, { recursive: true, force: true });
  }
  return { ...db, close, [Symbol.asyncDispose]: close };
}
