import { createServer, type TLSSocket } from 'node:tls';
import { CERTIFICATES, serve, type Intake, type StandIn } from './stand-in.ts';

/** RFC 5424, section 6, without structured data. */
const MESSAGE =
  /^<\d{1,3}>1 \d{4}-\d\d-\d\dT[\d:]{8}(?:\.\d{1,6})?Z [!-~]{1,255} [!-~]{1,48} [!-~]{1,128} [!-~]{1,32} - (\{.*\})$/;
const THROTTLE_MS = 500;

export function startSyslogStandIn(): Promise<StandIn> {
  const intake: Intake = { taken: [], violations: [], troubles: [] };

  /** Gives back what is not yet a whole frame. */
  function readFrames(bytes: Buffer): Buffer {
    for (let rest = bytes; ;) {
      const [prefix, length] = /^([1-9]\d*) /.exec(rest.toString('latin1', 0, 10)) ?? [];
      if (!prefix && rest.length >= 10) throw new Error('a frame starts with its length');
      const end = (prefix?.length ?? 0) + Number(length);
      if (!prefix || rest.length < end) return rest;
      const message = rest.toString('utf8', prefix.length, end);
      intake.taken.push(JSON.parse(MESSAGE.exec(message)?.[1] ?? `not a message: ${message}`));
      rest = rest.subarray(end);
    }
  }

  function receive(socket: TLSSocket): void {
    const trouble = intake.troubles.shift();
    let rest: Buffer = Buffer.alloc(0);
    socket.on('error', () => {});
    if (trouble === 'unavailable') return void socket.destroy();
    socket.on('data', (chunk: Buffer) => {
      try {
        // What was written to a connection that then breaks is lost without a word, but for its first part.
        rest = readFrames(Buffer.concat([rest, trouble === 'broken' ? chunk.subarray(0, chunk.length / 2) : chunk]));
      } catch (error) {
        intake.violations.push(String(error));
      }
      if (trouble === 'broken') socket.destroy();
    });
    if (trouble === 'throttled') setTimeout((paused) => paused.resume(), THROTTLE_MS, socket.pause());
  }

  const server = createServer(CERTIFICATES.server, receive);
  return serve(server, intake, (port) => ({ kind: 'syslog', url: `tls://127.0.0.1:${port}` }));
}
