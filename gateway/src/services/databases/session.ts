// One call's use of one database. Its statements run in order on one connection, and nothing that they leave there,
// be it a transaction, a setting, a lock or a temporary table, reaches the next call.
import { Fault } from '@fusegate/sdk/contracts';
import pg from 'pg';
import { ENDED } from '../requests.ts';
import type { Statement } from './connection.ts';
import type { Borrowed } from './pools.ts';

const MAX_MESSAGE_CHARS = 1000;

/** Leaves out a refusal's `detail`, which quotes other rows. */
function explain(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const message =
    error instanceof pg.DatabaseError
      ? `${String(error.message).slice(0, MAX_MESSAGE_CHARS)} (SQLSTATE ${error.code?.slice(0, 5)})`
      : 'The connection to the database was lost. A statement outside a transaction may have taken effect.';
  return new Fault('database_failed', message, { cause: error });
}

/** A server's words about a failed login quote parts of the connection string, which is sealed. */
function explainLogin(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const message =
    error instanceof pg.DatabaseError
      ? `The database refused the login. Check its connection string (SQLSTATE ${error.code?.slice(0, 5)})`
      : 'No connection to the database could be had: all are busy, or it did not complete the login.';
  return new Fault('database_failed', message, { cause: error });
}

async function giveBack(connection: Borrowed): Promise<void> {
  try {
    // After a failed statement this status may be behind. DISCARD then refuses to run in the open transaction.
    if (connection.getTransactionStatus() !== 'I') await connection.run({ sql: 'ROLLBACK', params: [] });
    await connection.run({ sql: 'DISCARD ALL', params: [] });
    connection.release();
  } catch {
    connection.release(true);
  }
}

export class Session {
  readonly #connection: Promise<Borrowed>;
  readonly #ending = Promise.withResolvers<never>();
  #lastTurn: Promise<unknown> = Promise.resolve();
  #hasEnded = false;

  constructor(connection: Promise<Borrowed>) {
    this.#connection = connection.catch((error: unknown) => Promise.reject(explainLogin(error)));
  }

  query(statement: Statement): Promise<string> {
    const result = this.#lastTurn.then(async () => {
      const connection = await Promise.race([this.#connection, this.#ending.promise]);
      if (this.#hasEnded) throw ENDED;
      // Another connection would run the rest of a lost transaction outside it.
      if (!connection.isUsable) throw new Fault('database_failed', "This call's database connection has ended.");
      return connection.run(statement).catch((error: unknown) => Promise.reject(explain(error)));
    });
    this.#lastTurn = result.catch(() => {});
    return result;
  }

  end(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#ending.promise.catch(() => {});
    this.#ending.reject(ENDED);
    this.#connection.then(
      (connection) => {
        if (connection.isUsable) return giveBack(connection);
        connection.abandon(ENDED);
        return connection.release(true);
      },
      () => {},
    );
  }
}
