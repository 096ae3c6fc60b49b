// Reads a whole database as of one moment, in pages of a bounded size. It changes nothing, and migrates nothing.
import { Fault } from '@fusegate/sdk/contracts';
import { escapeIdentifier, type PoolClient } from 'pg';
import type { DatabaseOptions } from '../database.ts';
import { copyDataDir } from '../embedded/copy.ts';
import { openEmbedded } from '../embedded/open.ts';
import { openPostgres } from '../postgres.ts';
import { LEDGER, listTables, quoteAll, readLedger, SESSION_SETTINGS } from './catalogue.ts';
import type { Contents, Rows, Table } from './catalogue.ts';

const PAGE_BYTES = 2 ** 20;
const PAGE_ROWS = 2000;

export interface Snapshot extends AsyncDisposable {
  /** For what must be known before `read`. */
  select<Row extends object>(sql: string): Promise<Row[]>;
  /** Hands over every row, as of this call at the latest and of `openSnapshot` at the earliest. */
  read(take: (rows: Rows) => Promise<void>): Promise<Contents>;
}

/** An expression for about the size of a row's text, which leaves long text and bytes on disk. */
async function sizeOfRow(client: PoolClient, { name, columns }: Table): Promise<string> {
  const { rows } = await client.query<{ name: string }>(
    `SELECT attname AS name FROM pg_attribute WHERE attrelid = $1::regclass AND atttypid = 'bytea'::regtype`,
    [escapeIdentifier(name)],
  );
  const sizes = columns.map((column) => {
    const cast = rows.some((row) => row.name === column) ? '' : '::text';
    return `coalesce(octet_length(${escapeIdentifier(column)}${cast}), 0)`;
  });
  return sizes.join(' + ');
}

/** Rows differ in size a millionfold, so their sizes are read first. */
async function* findPages(client: PoolClient, table: Table): AsyncGenerator<string[]> {
  await client.query(`DECLARE sizes NO SCROLL CURSOR FOR
    SELECT ctid AS place, ${await sizeOfRow(client, table)} AS bytes FROM ONLY ${escapeIdentifier(table.name)}`);
  for (let count = PAGE_ROWS; count === PAGE_ROWS;) {
    const { rows } = await client.query<{ place: string; bytes: number }>(`FETCH ${PAGE_ROWS} FROM sizes`);
    count = rows.length;
    let [from, bytes] = [0, 0];
    for (const [index, row] of rows.entries()) {
      if ((bytes += row.bytes) < PAGE_BYTES && index < count - 1) continue;
      yield rows.slice(from, index + 1).map(({ place }) => place);
      [from, bytes] = [index + 1, 0];
    }
  }
  await client.query('CLOSE sizes');
}

async function readTable(client: PoolClient, table: Table, take: (rows: Rows) => Promise<void>): Promise<number> {
  const { name, columns } = table;
  const texts = columns.map((column) => `${escapeIdentifier(column)}::text`).join(', ');
  const text = `SELECT ${texts} FROM ONLY ${escapeIdentifier(name)} WHERE ctid = ANY($1::tid[])`;
  let count = 0;
  for await (const places of findPages(client, table)) {
    const { rows: values } = await client.query<(string | null)[]>({ text, values: [places], rowMode: 'array' });
    await take({ table: name, columns, values });
    count += values.length;
  }
  return count;
}

async function readAll(client: PoolClient, take: (rows: Rows) => Promise<void>): Promise<Contents> {
  // With row security off, a policy that would hide a row is an error.
  await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL row_security = off');
  const tables = (await listTables(client)).filter(({ name }) => name !== LEDGER);
  // Keeps out only a migration, which could rewrite a table under this snapshot.
  await client.query(`LOCK TABLE ${quoteAll(tables.map(({ name }) => name))} IN ACCESS SHARE MODE`);
  const rowCounts: Contents['rowCounts'] = {};
  for (const table of tables) rowCounts[table.name] = await readTable(client, table, take);
  const { rows: sequences } = await client.query<[string, string]>({
    text: `SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'public' AND last_value IS NOT NULL`,
    rowMode: 'array',
  });
  const migrations = await readLedger(client);
  await client.query('COMMIT');
  return { migrations, sequences: Object.fromEntries(sequences), rowCounts };
}

export async function openSnapshot({ distDir, source, onError }: DatabaseOptions): Promise<Snapshot> {
  await using opened = new AsyncDisposableStack();
  const store =
    'url' in source
      ? await openPostgres(source.url, onError, true)
      : await openEmbedded({
          distDir,
          dataDir: opened.use(await copyDataDir(source.dataDir)).path,
          onError,
          isAlone: true,
        });
  opened.defer(() => store.close());
  const client = opened.adopt(await store.pool.connect(), (held) => held.release());
  await client.query(SESSION_SETTINGS);
  if (!(await listTables(client)).some(({ name }) => name === 'installation')) {
    throw new Fault('bad_setting', 'Fusegate has never run on this database, so there is nothing to back up.');
  }
  return Object.assign(opened.move(), {
    select: async <Row extends object>(sql: string) => (await client.query<Row>(sql)).rows,
    read: (take: (rows: Rows) => Promise<void>) => readAll(client, take),
  });
}
