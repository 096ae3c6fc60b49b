// One connection to a tenant's PostgreSQL. Every setting that the driver would look up in our environment or in
// `.pgpass` is given here, or left out of the start-up message.
import type { Socket } from 'node:net';
import type { DatabaseAddress } from '@fusegate/platform/egress';
import { Fault, jsonTypes } from '@fusegate/sdk/contracts';
import pg from 'pg';
import type { DatabaseLimits } from './limits.ts';
import { MAX_UNASKED_BYTES, tooManyBytes, Wire } from './wire.ts';

const TYPES = jsonTypes(pg.types);
/** The protocol's CancelRequest begins with its length and its code. */
const CANCEL_REQUEST = [16, 80_877_102];
const CANCEL_MS = 5000;

export interface Statement {
  sql: string;
  params: unknown[];
}

export interface ConnectionOptions {
  address: DatabaseAddress;
  limits: DatabaseLimits;
  dial: () => Promise<Socket>;
}

export class Connection extends pg.Client {
  // The driver sets these when it has logged in.
  declare readonly processID: number;
  declare readonly secretKey: number;
  readonly #options: ConnectionOptions;
  readonly #wire: Wire;
  #isRunning = false;

  constructor(options: ConnectionOptions) {
    const wire = new Wire(options.dial);
    const { host, port, user, password, database } = options.address;
    super({
      ...{ host, port, user, database, password: () => password },
      ...{ ssl: false, sslnegotiation: 'postgres', stream: () => wire, types: TYPES },
    });
    this.#options = options;
    this.#wire = wire;
    // A lost connection is reported to its statement, and also as an event that would end the process.
    this.on('error', () => wire.destroy());
    // After a failed login the driver waits for the server to hang up.
    const hangUp = (): void => process.nextTick(() => wire.destroy());
    this.connection.on('error', hangUp).on('errorMessage', hangUp);
    this.once('connect', () => this.connection.off('errorMessage', hangUp));
  }

  get isUsable(): boolean {
    return !this.#wire.destroyed && !this.#isRunning;
  }

  /** The driver's hook for the start-up message. `DISCARD ALL` returns to these values. */
  getStartupConf(): Record<string, string> {
    const { user, database, schema } = this.#options.address;
    return {
      user,
      database,
      application_name: 'fusegate',
      DateStyle: 'ISO',
      // PgBouncer refuses a search path, and Prisma's URLs name the default one.
      ...(schema && schema !== 'public' && { search_path: pg.escapeIdentifier(schema) }),
    };
  }

  /** Resolves with the JSON text of `{rows, rowCount}`. Breaking a limit ends the connection. */
  async run({ sql, params }: Statement): Promise<string> {
    const { statementMs, maxRows, maxBytes } = this.#options.limits;
    const overdue = (): void =>
      this.abandon(new Fault('deadline_exceeded', `The statement was stopped after ${statementMs / 1000} s.`));
    // The extended protocol takes one statement, whatever the text holds.
    const config = { text: sql, values: params, queryMode: 'extended', rowMode: 'array' };
    const query = new pg.Query<unknown[]>(config);
    const rows: string[] = [];
    let bytes = 0;
    // The wire catches what this throws. A row's JSON repeats its columns' names, so it is counted as well.
    query.on('row', (values, result) => {
      if (rows.length >= maxRows) {
        throw new Fault('result_too_large', `The statement gave more than ${maxRows} rows. Add a LIMIT.`);
      }
      const row = JSON.stringify(Object.fromEntries(result?.fields.map(({ name }, at) => [name, values[at]]) ?? []));
      bytes += Buffer.byteLength(row);
      if (bytes > maxBytes) throw tooManyBytes(maxBytes);
      rows.push(row);
    });

    const timer = setTimeout(overdue, statementMs);
    this.#isRunning = true;
    this.#wire.allow(maxBytes);
    try {
      const { rowCount } = await new Promise<pg.ResultBuilder>((resolve, reject) => {
        this.query(query.on('end', resolve).on('error', reject));
      });
      return `{"rows":[${rows.join(',')}],"rowCount":${JSON.stringify(rowCount ?? rows.length)}}`;
    } catch (error) {
      if (error instanceof Fault) this.#cancel();
      throw error;
    } finally {
      clearTimeout(timer);
      this.#isRunning = false;
      this.#wire.allow(MAX_UNASKED_BYTES);
    }
  }

  /** Ends the connection, and with it any transaction. A running statement fails with `reason`. */
  abandon(reason: Fault): void {
    this.#wire.destroy(reason);
  }

  /** PostgreSQL does not notice a closed connection while it computes or waits, and would keep its locks. */
  #cancel(): void {
    const request = Buffer.alloc(16);
    [...CANCEL_REQUEST, this.processID, this.secretKey].forEach((word, at) => request.writeInt32BE(word, at * 4));
    this.#options.dial().then(
      (socket) => {
        setTimeout(() => socket.destroy(), CANCEL_MS).unref();
        socket.resume().write(request);
      },
      () => {},
    );
  }
}
