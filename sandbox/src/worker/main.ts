// A worker runs one tenant's isolates. This thread never runs a guest's code and never waits for it, so it can always
// watch the limits and notice that the host is gone. It has no network: all that it says goes up the pipe.
import { dirname } from 'node:path';
import type { Limits } from '../limits.ts';
import { createFrameReader, encodeFrame, FRAME, type Frame } from '../protocol/frames.ts';
import { splitHead } from '../protocol/records.ts';
import { RunningIsolate, type Surroundings } from './isolate.ts';
import { loadGuest } from './services.ts';
import { startWatchdog } from './watchdog.ts';

const [, workerPath = '', limitsJson = ''] = process.argv;
const limits: Limits = JSON.parse(limitsJson);
const isolates = new Map<number, RunningIsolate>();

/** `process.exit` would wait for a guest that spins. */
function die(): void {
  process.kill(process.pid, 'SIGKILL');
}

function send(kind: number, isolateId: number, text: string): void {
  process.stdout.write(encodeFrame(kind, isolateId, text));
}

function dieOutOfMemory(): void {
  process.stdout.write(encodeFrame(FRAME.outOfMemory, 0, ''), die);
  // The pipe may be full, and memory is still growing.
  setTimeout(die, 50);
}

const watchdog = startWatchdog({
  isolates,
  maxRssBytes: limits.workerRssMb * 1024 * 1024,
  onAlive: () => send(FRAME.alive, 0, ''),
  onOutOfMemory: dieOutOfMemory,
  onStuck: die,
});

const surroundings: Surroundings = {
  ...loadGuest(dirname(workerPath)),
  limits,
  send,
  onEnter: watchdog.lookClosely,
  onCatastrophe: dieOutOfMemory,
};

function receive({ kind, isolateId, text }: Frame): void {
  if (kind === FRAME.records) isolates.get(isolateId)?.deliver(text);
  else if (kind === FRAME.dispose) isolates.get(isolateId)?.dispose();
  else if (kind === FRAME.boot) {
    const isolate = new RunningIsolate(isolateId, surroundings);
    isolates.set(isolateId, isolate);
    void isolate.boot(...splitHead(text));
  }
}

process.stdin.on('data', createFrameReader(Infinity, receive)).on('end', die).on('error', die);
process.stdout.on('error', die);
process.on('uncaughtException', (error) => process.stderr.write(`${error.stack}\n`, die));
// A terminal or a service manager signals the whole group, while the host still has calls to finish.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
