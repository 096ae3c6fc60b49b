export * from '../generated/client.ts';
export { openDatabase } from './database.ts';
export type { Database, Tx } from './database.ts';
export { isDatabaseDown } from './outage.ts';
export type { SqlTx } from './sql-transaction.ts';
