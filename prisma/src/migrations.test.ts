import { afterAll, expect, test } from 'vitest';
import { MIGRATED_DIR, readSchema, SCHEMA_DIR } from '../read-schema.mjs';
import { diffSchemas } from '../schema-diff.mjs';
import { openTestDatabase } from './testing.ts';

const db = await openTestDatabase();
afterAll(() => db.close());

const schema = readSchema(SCHEMA_DIR);

async function describeTables(tx, namespace) {
  await tx.$executeRaw`SELECT set_config('search_path', ${namespace}, true)`;
  const rows = await tx.$queryRaw`
    WITH tables AS (
      SELECT oid, relname FROM pg_class
      WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relname <> '_prisma_migrations')
    SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull, pg_get_expr(adbin, adrelid)) AS line
      FROM tables JOIN pg_attribute ON attrelid = tables.oid AND attnum > 0 AND NOT attisdropped
      LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    UNION SELECT pg_get_indexdef(indexrelid, 0, true) FROM tables JOIN pg_index ON indrelid = tables.oid
    UNION SELECT concat_ws(' ', conname, pg_get_constraintdef(pg_constraint.oid))
      FROM tables JOIN pg_constraint ON conrelid = tables.oid AND contype IN ('p', 'f', 'u')
    UNION SELECT concat_ws(' ', enumtypid::regtype, enumlabel) FROM pg_enum WHERE pg_type_is_visible(enumtypid)`;
  return rows.map((row) => row.line).sort();
}

test('the next migration would be drafted from the current schema', async () => {
  expect(await diffSchemas(readSchema(MIGRATED_DIR), schema)).toBeUndefined();
});

test('the migrations build exactly what the schema describes', async () => {
  const script = await diffSchemas('', schema);
  await db.unscoped.$transaction(async (tx) => {
    await tx.$executeRaw`CREATE SCHEMA described`;
    await tx.$executeRaw`SET LOCAL search_path = described`;
    for (const statement of script.split(';\n')) await tx.$executeRawUnsafe(statement);
    const described = await describeTables(tx, 'described');
    expect(described).toContain('token_kind agent');
    expect(await describeTables(tx, 'public')).toEqual(described);
  });
});

test('every tenant table has its one policy, and the tenant role reaches no other table', async () => {
  const tables = await db.unscoped.$queryRaw`
    SELECT relname::text AS name, relrowsecurity AS secured,
      has_table_privilege(tenant_role(), oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE') AS reachable,
      (SELECT attname::text FROM pg_attribute
        WHERE attrelid = c.oid AND attname = CASE relname WHEN 'tenants' THEN 'id' ELSE 'tenant_id' END) AS key,
      ARRAY(SELECT concat(qual, with_check) FROM pg_policies WHERE tablename = relname) AS policies
    FROM pg_class c WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')`;
  const tenant = `(NULLIF(current_setting('fusegate.tenant_id'::text, true), ''::text))::uuid`;
  expect(tables.map((table) => table.name)).toContain('tenants');
  expect(tables).toMatchObject(
    tables.map(({ name, key }) =>
      key ? { name, secured: true, reachable: true, policies: [`(${key} = ${tenant})`] } : { name, reachable: false },
    ),
  );
});
