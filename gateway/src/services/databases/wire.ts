// What the driver takes for its socket. The far end is a tenant's choice, so it may be no PostgreSQL at all: bytes are
// counted before the driver buffers them, and whatever the driver throws on reading them ends only this connection.
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import type { DatabaseAddress, Egress, EgressPolicy } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import { Screen } from './screen.ts';

/** The protocol's SSLRequest: its length, and its code. */
const SSL_REQUEST = Buffer.from('0000000804d2162f', 'hex');
/** What a server may send while no statement runs, its greeting included. */
export const MAX_UNASKED_BYTES = 64 * 1024;

const NO_TLS = new Fault('database_failed', 'The database does not offer TLS, which its address or sslmode requires.');

async function askForTls(socket: Socket, signal: AbortSignal): Promise<void> {
  socket.write(SSL_REQUEST);
  // Anything after the one byte would have come in plain text, from whoever is on the path.
  const [answer] = await Promise.race([once(socket, 'data', { signal }), once(socket, 'close', { signal })]);
  if (String(answer) !== 'S') throw NO_TLS;
}

/** Unless the URL disables TLS, only an address that the operator opened may go without it. */
export async function dialDatabase(egress: Egress, policy: EgressPolicy, address: DatabaseAddress): Promise<Socket> {
  const { host, port, tls } = address;
  const plainly = (): Promise<Socket> =>
    egress.connect({ ...policy, allowsPlaintext: tls === 'disabled' }, { host, port, isEncrypted: false });
  if (tls === 'disabled') return plainly();
  return egress.connect(policy, { host, port, isEncrypted: true, beforeTls: askForTls }).catch((error: unknown) => {
    if (error === NO_TLS && tls === 'unstated') return plainly();
    throw error;
  });
}

export class Wire extends Duplex {
  readonly #dial: () => Promise<Socket>;
  readonly #screen = new Screen();
  #socket: Socket | undefined;
  #allowedBytes = MAX_UNASKED_BYTES;
  #receivedBytes = 0;

  constructor(dial: () => Promise<Socket>) {
    super();
    this.#dial = dial;
  }

  /** Starts the count again. */
  allow(bytes: number): void {
    this.#allowedBytes = bytes;
    this.#receivedBytes = 0;
  }

  connect(): void {
    this.#dial()
      .then((socket) => {
        if (this.destroyed) return void socket.destroy();
        this.#socket = socket;
        socket.on('data', (chunk: Buffer) => this.#receive(chunk)).on('close', () => this.destroy());
        this.emit('connect');
      })
      .catch((error: Error) => this.destroy(error));
  }

  // The driver calls these on a socket, and the guard has seen to the real one.
  setNoDelay(): void {}
  ref(): void {}

  override _read(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    if (!this.#socket) return done();
    this.#socket.write(Buffer.concat(chunks.map(({ chunk }) => chunk)), () => done());
  }

  override _final(done: () => void): void {
    done();
    this.destroy();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#socket?.destroy();
    done(error);
  }

  #receive(chunk: Buffer): void {
    try {
      this.#receivedBytes += chunk.length;
      if (this.#receivedBytes > this.#allowedBytes) throw tooManyBytes(this.#allowedBytes);
      // `push` may deliver later, outside this `try`.
      for (const message of this.#screen.read(chunk)) if (!this.destroyed) this.emit('data', message);
    } catch (cause) {
      this.destroy(
        cause instanceof Fault ? cause : new Fault('database_failed', "The database's answer is not valid.", { cause }),
      );
    }
  }
}

export function tooManyBytes(maxBytes: number): Fault {
  return new Fault('result_too_large', `The database's answer is over ${maxBytes} bytes. Select less at a time.`);
}
