import { PrismaPg } from '@prisma/adapter-pg';

type Connection = Awaited<ReturnType<PrismaPg['connect']>>;
type Transaction = Awaited<ReturnType<Connection['startTransaction']>>;
type Query = Parameters<Transaction['executeRaw']>[0];

/**
 * Prisma's adapter with two holes closed.
 * - When a transaction fails or times out during an operation of several statements, Prisma runs the rest of them on
 *   the connection that it gave back: outside row-level security, or inside another tenant's transaction.
 * - When the caller swallows a failed statement, PostgreSQL answers COMMIT by rolling back, and Prisma reports success.
 */
export class StrictAdapter extends PrismaPg {
  override async connect(): Promise<Connection> {
    const connection = await super.connect();
    const begin = connection.startTransaction.bind(connection);
    connection.startTransaction = async (isolation) => makeStrict(await begin(isolation));
    return connection;
  }
}

function makeStrict(tx: Transaction): Transaction {
  let hasEnded = false;
  let hasFailed = false;

  function guard<T>(run: (query: Query) => Promise<T>): (query: Query) => Promise<T> {
    return async (query) => {
      if (hasEnded) throw new Error('The transaction has ended.');
      hasEnded = query.sql === 'COMMIT' || query.sql === 'ROLLBACK';
      try {
        // This throws unless a savepoint has undone the failure.
        if (hasFailed && query.sql === 'COMMIT') await run({ ...query, sql: 'SELECT 1' });
        return await run(query);
      } catch (error) {
        hasFailed = true;
        throw error;
      }
    };
  }

  tx.queryRaw = guard(tx.queryRaw.bind(tx));
  tx.executeRaw = guard(tx.executeRaw.bind(tx));
  return tx;
}
