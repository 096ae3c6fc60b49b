import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { MessageChannel, Worker } from 'node:worker_threads';
import { Fault } from '@fusegate/sdk/contracts';
import { ALONE, createPool, STATEMENT_TIMEOUT_MS, type Store } from '../pool.ts';
import { lockDataDir } from './lock.ts';
import { PortSocket } from './port-socket.ts';
import { startUpkeep } from './upkeep.ts';

const START_TIMEOUT_MS = 120_000;

interface EmbeddedOptions {
  distDir: string;
  dataDir: string;
  onError: (error: Error) => void;
  /** See `ALONE`. */
  isAlone?: boolean;
}

/** Runs PGlite in a thread, behind a pool of one connection. A thread that dies is replaced at the next query. */
export async function openEmbedded(options: EmbeddedOptions): Promise<Store> {
  const { distDir, dataDir: givenDir, onError, isAlone } = options;
  const dataDir = resolve(givenDir);
  const unlock = lockDataDir(dataDir);
  let thread: Worker | undefined;

  function startThread(): Worker {
    const workerData = join(dataDir, 'database');
    thread = new Worker(resolve(distDir, 'prisma/thread.mjs'), { workerData, execArgv: [], env: {} });
    const started = thread;
    started.on('message', (failure: string | null) => {
      if (failure === null) started.emit('ready');
      else started.emit('error', new Error(`PGlite stopped: ${failure}`));
    });
    return started.once('exit', () => (thread = undefined));
  }

  function connect(): PortSocket {
    const { port1, port2 } = new MessageChannel();
    (thread ?? startThread().on('error', onError)).postMessage(port2, [port2]);
    return new PortSocket(port1);
  }

  try {
    await once(startThread(), 'ready', { signal: AbortSignal.timeout(START_TIMEOUT_MS) });
  } catch (cause) {
    await thread?.terminate();
    unlock();
    const reason = cause instanceof Error ? cause.message : 'unknown error';
    throw new Fault('bad_setting', `Cannot open the database in ${dataDir}: ${reason}.`, { cause });
  }
  thread?.on('error', onError);

  const pool = createPool(
    {
      stream: connect,
      max: 1,
      idleTimeoutMillis: 0,
      ssl: false,
      user: 'postgres',
      database: 'postgres',
      ...(isAlone && ALONE),
    },
    onError,
  );
  const stopUpkeep = isAlone ? undefined : startUpkeep(pool, dataDir, onError);

  return {
    pool,
    async close() {
      await stopUpkeep?.();
      await pool.end();
      try {
        thread?.postMessage('close');
        if (thread) await once(thread, 'exit', { signal: AbortSignal.timeout(STATEMENT_TIMEOUT_MS) });
      } finally {
        await thread?.terminate();
        unlock();
      }
    },
  };
}
