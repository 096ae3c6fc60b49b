// RFC 5424 messages in RFC 5425 frames. Syslog has no answers, so the end of the connection stands in for one: a
// receiver that closes only after we have, and without a reset, has read all that we wrote.
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@fusegate/sdk/contracts';
import { endpointOfSink } from '../address.ts';
import { settleAll, type Channel, type Destination, type Entry, type Failure } from '../channel.ts';
import { TIMEOUT_MS } from '../post.ts';

/** Facility 13, "log audit", at severity 6, "informational". */
const PRIORITY = 13 * 8 + 6;
const MAX_MSGID_CHARS = 32;
/** Lets a receiver that hangs up do so before we do, when the two can still be told apart. */
const LINGER_MS = 200;
const BROKEN: Failure = { message: 'The connection broke before the receiver had read everything.' };

/** Without a byte order mark, which the JSON parsers of syslog servers stumble over. */
function frame({ time, type, json }: Entry): string {
  const message = `<${PRIORITY}>1 ${time} - fusegate - ${type.slice(0, MAX_MSGID_CHARS)} - ${json}`;
  return `${Buffer.byteLength(message)} ${message}`;
}

interface Connection {
  socket: Socket;
  /** Resolves on close, with whether we ended it and the receiver agreed. */
  closed: Promise<boolean>;
}

async function connect({ egress, policy, url, signal }: Destination): Promise<Connection> {
  const socket = await egress.connect(policy, endpointOfSink('syslog', url));
  const destroy = (): void => void socket.destroy();
  let wasAgreed = false;
  signal.addEventListener('abort', destroy);
  // Ahead of Node's own listener, which ends our side in answer.
  socket.prependOnceListener('end', () => (wasAgreed = socket.writableEnded)).resume();
  const closed = new Promise<boolean>((resolve) =>
    socket.once('close', (hadError) => (signal.removeEventListener('abort', destroy), resolve(wasAgreed && !hadError))),
  );
  if (signal.aborted) destroy();
  return { socket, closed };
}

async function inTime({ socket, closed }: Connection, step: Promise<boolean>): Promise<Failure | undefined> {
  const timer = setTimeout(() => socket.destroy(), TIMEOUT_MS);
  const isDone = await Promise.race([step, closed]);
  clearTimeout(timer);
  return isDone ? undefined : BROKEN;
}

export function openSyslog(destination: Destination): Channel {
  let connection: Connection | undefined;
  return {
    limits: { entries: 1000, bytes: 900_000 },
    async send(entries) {
      try {
        connection ??= await connect(destination);
      } catch (error) {
        if (error instanceof Fault) return settleAll(entries, { message: error.message });
        throw error;
      }
      const { socket } = connection;
      const frames = entries.map(frame).join('');
      const written = new Promise<boolean>((resolve) => socket.write(frames, (error) => resolve(!error)));
      return settleAll(entries, await inTime(connection, written));
    },
    async confirm() {
      if (!connection) return undefined;
      await Promise.race([sleep(LINGER_MS), connection.closed]);
      connection.socket.end();
      return inTime(connection, connection.closed);
    },
  };
}
