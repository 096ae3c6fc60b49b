// A worker runs one tenant's isolates. This thread never runs a guest's code and never waits for it, so it can always
// watch the limits and notice that the host is gone. It has no network: all that it says goes up the pipe.
import { Socket, type SocketConstructorOpts } from 'node:net';
import { dirname } from 'node:path';
import { MIB, type Limits } from '../limits.ts';
import { createFrameReader, encodeFrame, FRAME, type Frame } from '../protocol/frames.ts';
import { splitHead } from '../protocol/records.ts';
import { createCollector } from './collector.ts';
import { toGuestScript } from './guest-script.ts';
import { RunningIsolate, toImage, type Image, type Surroundings } from './isolate.ts';
import { makeCodeCache, makeSnapshot } from './prepare.ts';
import { loadGuest } from './services.ts';
import { startWatchdog } from './watchdog.ts';

const READ_BYTES = 256 * 1024;

const [, workerPath = '', limitsJson = ''] = process.argv;
const limits: Limits = JSON.parse(limitsJson);
const isolates = new Map<number, RunningIsolate>();
const noteRelayed = createCollector();
/** For the next boot. */
let image: Image | undefined;

/** `process.exit` would wait for a guest that spins. */
function die(): void {
  process.kill(process.pid, 'SIGKILL');
}

function send(kind: number, isolateId: number, payload: string | Uint8Array): void {
  for (const chunk of encodeFrame(kind, isolateId, payload)) process.stdout.write(chunk);
  noteRelayed(payload.length);
}

function flush(): Promise<unknown> {
  return new Promise((resolve) => process.stdout.write('', resolve));
}

function dieOutOfMemory(kind: 'rss' | 'heap'): void {
  send(FRAME.outOfMemory, 0, kind);
  void flush().then(die);
  // The pipe may be full, and memory is still growing.
  setTimeout(die, 50);
}

const watchdog = startWatchdog({
  isolates,
  maxRssBytes: limits.workerRssMb * MIB,
  onAlive: (grownBytes) => send(FRAME.alive, 0, String(grownBytes)),
  onGreed: (isGreedy) => send(FRAME.greedy, 0, isGreedy ? '1' : '0'),
  onOutOfMemory: () => dieOutOfMemory('rss'),
  onStuck: die,
});

const { guestSource, createServe } = loadGuest(dirname(workerPath));
const surroundings: Surroundings = {
  guestScript: toGuestScript(guestSource, limits),
  createServe,
  limits,
  send,
  onEnter: watchdog.lookClosely,
  onCatastrophe: () => dieOutOfMemory('heap'),
};

/** The code cache leaves first, since making a snapshot can abort the process. */
async function prepare(id: number, wanted: string, script: string): Promise<void> {
  try {
    send(FRAME.codeCache, id, makeCodeCache(script, surroundings));
    await flush();
    if (wanted !== 'snapshot') throw new Error('its snapshot failed to restore');
    send(FRAME.snapshot, id, await makeSnapshot(script, surroundings));
  } catch (error) {
    send(FRAME.noSnapshot, id, error instanceof Error ? error.message : 'its start-up failed');
  }
}

function receive({ kind, isolateId, payload }: Frame): void {
  noteRelayed(payload.length);
  if (kind === FRAME.records) isolates.get(isolateId)?.deliver(payload.toString());
  else if (kind === FRAME.dispose) isolates.get(isolateId)?.dispose();
  else if (kind === FRAME.snapshot) image = toImage('snapshot', payload);
  else if (kind === FRAME.codeCache) image = toImage('codeCache', payload);
  else if (kind === FRAME.prepare) void prepare(isolateId, ...splitHead(payload.toString()));
  else if (kind === FRAME.boot) {
    const isolate = new RunningIsolate(isolateId, surroundings, image);
    image = undefined;
    isolates.set(isolateId, isolate);
    void isolate.boot(...splitHead(payload.toString()));
  }
}

// Every read reuses one buffer. Fresh ones would pile up to tens of megabytes in each worker between collections.
const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
const read = createFrameReader(Infinity, receive);
const input: SocketConstructorOpts = {
  fd: 0,
  writable: false,
  onread: {
    buffer,
    callback(length) {
      read(buffer.subarray(0, length));
      return true;
    },
  },
};
new Socket(input).on('end', die).on('error', die);
process.stdout.on('error', die);
process.on('uncaughtException', (error) => process.stderr.write(`${error.stack}\n`, die));
// A service manager signals every process at once, while the host still has calls to finish.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
