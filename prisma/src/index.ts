export * from '../generated/client.ts';
export { openDatabase } from './database.ts';
export type { Database, DatabaseOptions, Tx } from './database.ts';
export { isInUse } from './embedded/lock.ts';
export { isDatabaseDown } from './outage.ts';
export type { SqlTx } from './sql-transaction.ts';
export type { Contents, Rows } from './backup/catalogue.ts';
export { loadDatabase, requireKnownSchema, type Loader } from './backup/load.ts';
export { openSnapshot, type Snapshot } from './backup/snapshot.ts';
