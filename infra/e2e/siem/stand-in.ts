// What every stand-in for a SIEM shares: TLS on loopback, a list of what it took, and trouble on request.
import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { makeCertificates } from '../../platform/src/egress/fixtures/certificates.ts';
import { listenOnLoopback } from '../loopback.ts';

export const CERTIFICATES = makeCertificates();
/** A stand-in refuses, in its vendor's way, an event that holds this. */
export const POISON = 'poison-pill';

export type Json = ReturnType<JSON['parse']>;

/** Each befalls one request, or for syslog one connection. */
export type Trouble = 'unavailable' | 'throttled' | 'broken';

export interface Intake {
  /** Events and checkpoints, out of the vendor's wrapping, as they came. */
  taken: Json[];
  /** Each way in which a request departed from the vendor's documents. */
  violations: string[];
  troubles: Trouble[];
}

export interface StandIn extends Intake, AsyncDisposable {
  settings: { kind: string; url: string; token?: string };
  stop(): Promise<void>;
  resume(): Promise<unknown>;
}

export async function serve(
  server: Server,
  intake: Intake,
  settingsAt: (port: number) => StandIn['settings'],
): Promise<StandIn> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  const port = await listenOnLoopback(server);
  async function stop(): Promise<void> {
    server.close();
    for (const socket of sockets) socket.destroy();
    await once(server, 'close');
  }
  return {
    ...intake,
    settings: settingsAt(port),
    stop,
    resume: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    [Symbol.asyncDispose]: stop,
  };
}
