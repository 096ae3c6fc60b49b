// Keeps a running node's keys in step with the database, and retires a former key when its grace is over.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@fusegate/platform';
import { isDatabaseDown, type Database } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Config } from '../config.ts';
import { carryOutRequest, isRotationRequested, rotationAlone } from './embedded.ts';
import { REPORT_EVERY_MS, waitForHolders } from './holders.ts';
import type { NodeKeys } from './node-keys.ts';
import { finishRotation } from './rotate.ts';
import { retiresAt, type KeyState } from './state.ts';
import { writeStatus } from './status-file.ts';

const LOOK_EVERY_MS = 500;
const RETRY_MS = 60_000;
const GOODBYE_MS = 2000;

interface WatchDeps {
  db: Database;
  keys: NodeKeys;
  config: Config;
  log: Log;
}

/** `step` gives the time until its next turn. A step that is under way at the end is not waited for. */
function repeat(log: Log, retryMs: number, step: () => Promise<number>): Disposable {
  const stopping = new AbortController();
  const { signal } = stopping;
  function recover(err: unknown): number {
    if (!signal.aborted && !isDatabaseDown(err)) log.error({ err }, 'could not look after the master keys');
    return retryMs;
  }
  void (async (): Promise<void> => {
    while (!signal.aborted) await sleep(await step().catch(recover), undefined, { signal }).catch(() => {});
  })();
  return { [Symbol.dispose]: () => stopping.abort() };
}

function isAnyDue({ former }: KeyState): boolean {
  return former.some((key) => !key.retiredAt && retiresAt(key).getTime() <= Date.now());
}

async function watchAlone({ db, keys, config, log }: WatchDeps): Promise<Disposable> {
  let state = await keys.sync();
  let retryAtMs = 0;
  return repeat(log, REPORT_EVERY_MS, async () => {
    const isRequested = isRotationRequested(config.dataDir);
    if (isRequested) await carryOutRequest(db, keys, config);
    if (isRequested || state.former.some(({ retiredAt }) => !retiredAt)) state = await keys.sync();
    if (isAnyDue(state) && Date.now() >= retryAtMs) {
      retryAtMs = Date.now() + RETRY_MS;
      await finishRotation(rotationAlone(db, keys), { isLeaked: false });
      await writeStatus(db, config.dataDir);
    }
    return LOOK_EVERY_MS;
  });
}

async function watchAmongPeers({ db, keys, config, log }: WatchDeps): Promise<AsyncDisposable> {
  const nodeId = randomUUID();
  let syncing = keys.sync(nodeId);
  let state = await syncing;
  const loops = new DisposableStack();

  /** A node that a rotation was told to forget would write what no other can read. It must not even drain. */
  function leaveIfLeftBehind(error: unknown): never {
    if (!(error instanceof Fault && error.code === 'bad_setting')) throw error;
    log.error(error.message);
    process.exit(1);
  }
  loops.use(
    repeat(log, REPORT_EVERY_MS, async () => {
      state = await (syncing = keys.sync(nodeId).catch(leaveIfLeftBehind));
      return REPORT_EVERY_MS;
    }),
  );
  if (config.roles.includes('jobs')) {
    const rotation = { db, given: keys.given, waitForNodes: waitForHolders.bind(null, db) };
    loops.use(
      repeat(log, RETRY_MS, async () => {
        if (isAnyDue(state)) await finishRotation(rotation, { isLeaked: false });
        return REPORT_EVERY_MS;
      }),
    );
  }
  return {
    async [Symbol.asyncDispose]() {
      loops.dispose();
      const goodbye = syncing.then(() => db.unscoped.keyHolder.deleteMany({ where: { id: nodeId } }));
      // With the database away, the next rotation asks about this node.
      await Promise.race([goodbye.catch(() => {}), sleep(GOODBYE_MS, undefined, { ref: false })]);
    },
  };
}

export function watchKeys(deps: WatchDeps): Promise<Disposable | AsyncDisposable> {
  return deps.config.stores ? watchAmongPeers(deps) : watchAlone(deps);
}
