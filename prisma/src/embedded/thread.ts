// The PGlite thread. It takes a port for each connection, or 'close'. It posts null when ready, or why it must end.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { protocol } from '@electric-sql/pglite';
import { openDurable } from './durable-pglite.ts';

const db = await openDurable(workerData, (reason) => {
  parentPort?.postMessage(reason);
  // In a thread this ends only the thread.
  process.exit(1);
});
let current: MessagePort | undefined;

/** Runs protocol messages, at once, and gives PostgreSQL's whole answer. */
function exchange(request: Uint8Array): Uint8Array<ArrayBuffer> {
  const chunks: Uint8Array[] = [];
  // The one entry that does not parse the answer. It has run to its end by the time it returns.
  void db.execProtocolRawStream(request, { syncToFs: false, onRawData: (bytes) => chunks.push(bytes.slice()) });
  return new Uint8Array(Buffer.concat(chunks));
}

/** PGlite has a single session, so a connection must not find what the last one left in it. */
function endSession(): void {
  current?.removeAllListeners('message').close();
  exchange(protocol.serialize.query('ROLLBACK'));
  exchange(protocol.serialize.query('DISCARD ALL'));
}

parentPort?.on('message', (port: MessagePort | 'close') => {
  endSession();
  if (port === 'close') {
    void db.close().then(() => process.exit(0));
    return;
  }
  current = port.on('message', (request: Uint8Array) => {
    const answer = exchange(request);
    port.postMessage(answer, [answer.buffer]);
  });
});
parentPort?.postMessage(null);
