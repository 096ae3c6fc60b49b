import { Fault } from '@fusegate/sdk/contracts';
import { ALONE, createPool, STATEMENT_TIMEOUT_MS, type Store } from './pool.ts';

// An `@` or `#` past the host means an unescaped password, parts of which would be dialled and quoted as the host.
const URL_SHAPE = /^postgres(ql)?:\/\/[^/?#]*([/?][^@#]*)?$/i;

export async function openPostgres(url: string, onError: (error: Error) => void, isAlone = false): Promise<Store> {
  if (!URL_SHAPE.test(url)) {
    throw new Fault(
      'bad_setting',
      'DATABASE_URL must look like postgres://user:password@host:5432/database, with any of / ? # @ in a value percent-encoded.',
    );
  }
  const pool = createPool(
    {
      connectionString: url,
      fallback_application_name: 'fusegate',
      keepAlive: true,
      statement_timeout: STATEMENT_TIMEOUT_MS,
      // Frees the locks of a node that vanished in mid-transaction.
      idle_in_transaction_session_timeout: 2 * STATEMENT_TIMEOUT_MS,
      ...(isAlone && ALONE),
    },
    onError,
  );
  try {
    await pool.query('SELECT 1');
  } catch (error) {
    // pg throws only errors. One for a name with several addresses has a code and no message.
    const { message, code } = error as NodeJS.ErrnoException;
    throw new Fault('bad_setting', `Cannot connect to the PostgreSQL in DATABASE_URL: ${message || code}.`);
  }
  return { pool, close: () => pool.end() };
}
