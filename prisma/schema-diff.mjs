import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils';
import { SchemaEngine } from '@prisma/schema-engine-wasm';

// The engine wants an adapter, but comparing two texts takes only its dialect. What it asks on connecting gets no rows.
const dialect = { provider: 'postgres', adapterName: 'none' };
const refuse = () => Promise.reject(new Error('Comparing schemas uses no database.'));
const noRows = async () => ({ columnNames: [], columnTypes: [], rows: [] });
const connection = {
  ...dialect,
  queryRaw: noRows,
  executeRaw: async () => 0,
  executeScript: refuse,
  startTransaction: refuse,
  dispose() {},
};
const adapter = bindMigrationAwareSqlAdapterFactory({
  ...dialect,
  connect: () => connection,
  connectToShadowDb: refuse,
});

const target = (content) =>
  content ? { tag: 'schemaDatamodel', files: [{ path: 'schema.prisma', content }] } : { tag: 'empty' };

/** The SQL that leads from one schema's text (empty for none) to another's, or undefined if they do not differ. */
export async function diffSchemas(from, to) {
  const engine = await SchemaEngine.new({ datamodels: [['schema.prisma', to]] }, () => {}, adapter);
  const { exitCode, stdout } = await engine.diff({
    from: target(from),
    to: target(to),
    script: true,
    exitCode: true,
    filters: { externalTables: [], externalEnums: [] },
  });
  return exitCode === 0 ? undefined : stdout;
}
