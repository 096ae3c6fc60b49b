import { Writable } from 'node:stream';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import type { RunningServer } from '../server/options.ts';
import { LOCAL_USER } from '../targets/principals.ts';
import { openServer, type Service } from '../targets/service.ts';

interface ReservedStdout {
  /** The only way left to standard output. */
  stream: Writable;
  restore(): void;
}

/** Sends all other output, `console.log` included, to standard error, where it cannot break a message. */
export function reserveStdout(): ReservedStdout {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  const stream = new Writable({
    decodeStrings: false,
    // The transport adds a listener for each message that has to wait, and warns past ten.
    highWaterMark: 2 ** 24,
    writev: (chunks, done) => write(chunks.map(({ chunk }) => chunk).join(''), done),
  });
  // A failed write reaches the transport through `done`. Unheard here, it would also end the process.
  const ignore = (): void => {};
  stdout.on('error', ignore).write = stderr.write.bind(stderr);
  return { stream, restore: () => void (stdout.off('error', ignore).write = write) };
}

export function serveOverStdio(service: Service, stdout: ReservedStdout): RunningServer {
  const handle = serveStdio(
    ({ era }) => {
      const { server, connection } = openServer(service, () => LOCAL_USER);
      // The SDK keeps a 2026 client's subscriptions, and passes on only what they ask for.
      if (era === 'modern') connection.listen(() => true);
      return server;
    },
    {
      transport: new StdioServerTransport(process.stdin, stdout.stream),
      onerror: ({ message }) => console.error(message),
    },
  );
  return {
    async close() {
      await handle.close();
      stdout.restore();
    },
  };
}
