// Makes a bundle's code cache and snapshot, in a worker that serves nobody, holds no secret and is killed afterwards.
// The start-up runs twice: first among traps, to see that it is the same each time, then for the snapshot, where no trap
// is left behind to slow it. A bundle that tells the two apart can only freeze its own values into its own snapshot.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import ivm from 'isolated-vm';
import { MIB } from '../limits.ts';
import { describeError } from '../protocol/describe-error.ts';
import { MAX_IMAGE_BYTES } from '../protocol/frames.ts';
import { SCRIPT_NAME } from '../protocol/guest.ts';
import type { Service } from '../protocol/services.ts';
import { GUEST, GUEST_FILENAME } from './guest-script.ts';
import type { Surroundings } from './isolate.ts';
import { listBuiltIns, setTraps } from './traps.ts';

type Answers = Map<string, string | undefined>;

const GUARD_POLL_MS = 10;
/** The start-up runs twice, at a low priority. */
const BOOTS_OF_PATIENCE = 4;

/** `createSnapshot` has no limits and blocks this thread, and the watchdog with it. So another thread stands guard. */
async function postGuard({ limits }: Surroundings): Promise<void> {
  const guard = `
    const die = () => process.kill(process.pid, 'SIGKILL');
    setTimeout(die, ${BOOTS_OF_PATIENCE * limits.bootMs});
    setInterval(() => process.memoryUsage.rss() > ${limits.workerRssMb * MIB} && die(), ${GUARD_POLL_MS});
    require('node:worker_threads').parentPort.postMessage('watching');`;
  await once(new Worker(guard, { eval: true, execArgv: [] }), 'message');
}

function toBytes(copy: ivm.ExternalCopy<ArrayBuffer>): Uint8Array {
  const bytes = new Uint8Array(copy.copy());
  if (bytes.length > MAX_IMAGE_BYTES) throw new Error(`it would be larger than ${MAX_IMAGE_BYTES} bytes`);
  return bytes;
}

export function makeCodeCache(script: string, { limits }: Surroundings): Uint8Array {
  const isolate = new ivm.Isolate({ memoryLimit: limits.heapMb });
  const compiled = isolate.compileScriptSync(script, { filename: SCRIPT_NAME, produceCachedData: true });
  const cache: unknown = Reflect.get(compiled, 'cachedData');
  if (!(cache instanceof ivm.ExternalCopy)) throw new Error('V8 made no code cache.');
  return toBytes(cache);
}

/** Throws at an obstacle. Otherwise gives what the repeatable services answered. */
function rehearse(script: string, { guestScript, createServe, limits }: Surroundings): Answers {
  const survey = `const __survey = ${String(listBuiltIns)}, __early = new Set(__survey().map((found) => found[2]));`;
  const snapshot = ivm.Isolate.createSnapshot([{ code: survey }]);
  const context = new ivm.Isolate({ snapshot, memoryLimit: limits.heapMb }).createContextSync();
  context.evalSync('const __late = __survey().filter((found) => !__early.has(found[2]));');
  context.evalSync(guestScript, { filename: GUEST_FILENAME });

  const answers: Answers = new Map();
  const serve = createServe(() => {});
  function record(service: Service, input: string): string | undefined {
    const answer = serve(service, input);
    answers.set(`${service} ${input}`, answer);
    return answer;
  }
  let touched: string | undefined;
  const ownFrame = `/[( ]${GUEST_FILENAME}:[0-9]/`;
  context.evalClosureSync(`"use strict"; ${GUEST}.beginDetached($0); (${String(setTraps)})(__late, $1, ${ownFrame});`, [
    new ivm.Callback(record),
    new ivm.Callback((name: string) => void (touched ??= name)),
  ]);
  let failure = '';
  try {
    context.evalSync(script, { filename: SCRIPT_NAME, timeout: limits.bootMs });
  } catch (error) {
    failure = `its start-up failed with ${describeError(error)}`;
  }
  const obstacle = touched ? `its start-up uses ${touched}` : String(context.evalSync(`${GUEST}.endDetached()`));
  if (obstacle || failure) throw new Error(obstacle || failure);
  return answers;
}

/** Throws an error that says why this bundle cannot have one. */
export async function makeSnapshot(script: string, around: Surroundings): Promise<Uint8Array> {
  await postGuard(around);
  const answers = JSON.stringify(JSON.stringify([...rehearse(script, around)]));
  const begin = `{
    const answers = new Map(JSON.parse(${answers}));
    ${GUEST}.beginDetached((service, input) => answers.get(service + ' ' + input) ?? undefined);
    // The URL library takes these two getters as it loads, and never calls them. V8 adds the real class on restoring.
    globalThis.SharedArrayBuffer = class { get byteLength() { throw new TypeError(); } get growable() {} };
  }`;
  const end = `{
    delete globalThis.SharedArrayBuffer;
    const obstacle = ${GUEST}.endDetached();
    if (obstacle) throw new Error(obstacle);
  }`;
  const snapshot = ivm.Isolate.createSnapshot([
    { code: around.guestScript, filename: GUEST_FILENAME },
    { code: begin },
    { code: script, filename: SCRIPT_NAME },
    { code: end },
  ]);
  const bytes = toBytes(snapshot);
  // If restoring it aborts a process, let that be this one.
  new ivm.Isolate({ snapshot, memoryLimit: around.limits.heapMb }).createContextSync();
  return bytes;
}
