// Finds every stored value that is under a master key, and encrypts it anew. The columns come from the catalogue, so
// a new one is covered unasked. Each value is replaced only if it is still the one that was read, so nodes can go on
// writing, and a run that is cut short leaves nothing to clean up.
import { prefixOf, reseal, type MasterKey } from '@fusegate/platform/keys';
import { Prisma, type Database } from '@fusegate/prisma';

/** A tenant chooses these bytes, and could make them look like a ciphertext. */
const PLAIN_COLUMNS = ['deployments.bundle', 'deployments.source_map'];
/** Tables are walked by their pages, a few at a time: embedded mode has one connection, which calls need too. */
const PAGES_PER_STEP = 8;
const SEALED_CAPTURE = /(?<="sealed":")[^"]+/g;

/** A column that holds ciphertexts. */
interface Holder {
  name: string;
  table: Prisma.Sql;
  column: Prisma.Sql;
  /** Its value as `bytea`, and the way back. */
  asBytes: Prisma.Sql;
  fromBytes: Prisma.Sql;
  isUnderKey: Prisma.Sql;
  /** Keeps one statement to a few megabytes. */
  rowsPerStep: number;
  replace(value: Buffer, renew: (ciphertext: Buffer) => Buffer): Buffer;
}

/** The one place where ciphertexts sit inside text. */
function capturesUnder(prefix: Buffer): Holder {
  const start = prefix.toString('base64');
  const renewAll = (lines: string, renew: (ciphertext: Buffer) => Buffer): string =>
    lines.replaceAll(SEALED_CAPTURE, (sealed) =>
      sealed.startsWith(start) ? renew(Buffer.from(sealed, 'base64')).toString('base64') : sealed,
    );
  return {
    name: 'log_blocks.lines',
    table: Prisma.sql`log_blocks`,
    column: Prisma.sql`lines`,
    asBytes: Prisma.sql`convert_to(lines, 'UTF8')`,
    fromBytes: Prisma.sql`convert_from(change.new_value, 'UTF8')`,
    isUnderKey: Prisma.sql`lane = 'captures' AND strpos(lines, ${`"sealed":"${start}`}) > 0`,
    rowsPerStep: 8,
    replace: (value, renew) => Buffer.from(renewAll(value.toString(), renew)),
  };
}

async function listHolders(db: Database, keyId: string): Promise<Holder[]> {
  const prefix = prefixOf(keyId);
  // PostgreSQL quotes the names, which are those of our own migrations.
  const columns = await db.unscoped.$queryRaw<{ table: string; column: string }[]>`
    SELECT quote_ident(relname) AS table, quote_ident(attname) AS column
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND atttypid = 'bytea'::regtype ORDER BY 1, 2`;
  const holders = columns.map(({ table, column }): Holder => ({
    name: `${table}.${column}`,
    table: Prisma.raw(table),
    column: Prisma.raw(column),
    asBytes: Prisma.raw(column),
    fromBytes: Prisma.sql`change.new_value`,
    isUnderKey: Prisma.sql`substring(${Prisma.raw(column)} FOR ${prefix.length}::int) = ${prefix}`,
    rowsPerStep: 200,
    replace: (value, renew) => renew(value),
  }));
  return [...holders.filter(({ name }) => !PLAIN_COLUMNS.includes(name)), capturesUnder(prefix)];
}

/** The rows that are under this key, by column. Each count sees its whole table at one moment. */
export async function countUnder(db: Database, keyId: string): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const { name, table, isUnderKey } of await listHolders(db, keyId)) {
    const [{ count }] = await db.unscoped.$queryRaw<
      [{ count: number }]
    >`SELECT count(*)::int FROM ${table} WHERE ${isUnderKey}`;
    if (count > 0) counts[name] = count;
  }
  return counts;
}

async function* findRows(db: Database, { table, isUnderKey, rowsPerStep }: Holder): AsyncGenerator<string[]> {
  const [{ pages }] = await db.unscoped.$queryRaw<[{ pages: number }]>`
    SELECT (pg_relation_size(${table.text}::text::regclass) / current_setting('block_size')::int)::int AS pages`;
  for (let page = 0; page < pages; page += PAGES_PER_STEP) {
    const rows = await db.unscoped.$queryRaw<{ at: string }[]>`
      SELECT ctid::text AS at FROM ${table}
      WHERE ctid >= ${`(${page},0)`}::text::tid AND ctid < ${`(${page + PAGES_PER_STEP},0)`}::text::tid AND ${isUnderKey}`;
    while (rows.length > 0) yield rows.splice(0, rowsPerStep).map(({ at }) => at);
  }
}

async function renewRows(
  db: Database,
  holder: Holder,
  ctids: string[],
  renew: (ciphertext: Buffer) => Buffer,
): Promise<number> {
  const { table, column, asBytes, fromBytes, isUnderKey } = holder;
  const isChosen = Prisma.sql`ctid = ANY(${ctids}::text[]::tid[])`;
  const rows = await db.unscoped.$queryRaw<{ at: string; value: Uint8Array }[]>`
    SELECT ctid::text AS at, ${asBytes} AS value FROM ${table} WHERE ${isChosen} AND ${isUnderKey}`;
  const changes = rows.flatMap(({ at, value }) => {
    const old = Buffer.from(value);
    const renewed = holder.replace(old, renew);
    return renewed.equals(old) ? [] : [Prisma.sql`(${at}::text::tid, ${old}::bytea, ${renewed}::bytea)`];
  });
  if (changes.length === 0) return 0;
  // A row that someone has locked is left for the next pass: waiting for it could deadlock with their transaction.
  const free = Prisma.sql`SELECT ctid FROM ${table} WHERE ${isChosen} FOR NO KEY UPDATE SKIP LOCKED`;
  return db.unscoped.$executeRaw`
    UPDATE ${table} SET ${column} = ${fromBytes} FROM (VALUES ${Prisma.join(changes)}) AS change (at, old_value, new_value)
    WHERE ctid = ANY(ARRAY(${free})) AND ctid = change.at AND ${asBytes} = change.old_value`;
}

/** One pass, which may miss rows that are being written. Gives how many rows it changed. */
export async function reencrypt(db: Database, from: MasterKey, to: MasterKey): Promise<number> {
  function renew(ciphertext: Buffer): Buffer {
    try {
      return reseal(ciphertext, from, to);
    } catch {
      // A damaged value stays as it is, and `countUnder` names its column.
      return ciphertext;
    }
  }
  let changed = 0;
  for (const holder of await listHolders(db, from.id)) {
    for await (const ctids of findRows(db, holder)) changed += await renewRows(db, holder, ctids, renew);
  }
  return changed;
}
