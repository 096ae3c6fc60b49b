// The host's end of one worker. A guest may have taken its worker over, so a frame counts only for an isolate that the
// host put into this very process, and a worker that breaks the protocol or falls silent is killed.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { getPriority } from 'node:os';
import { join } from 'node:path';
import type { Log } from '@fusegate/platform';
import { MIB, type Limits } from '../limits.ts';
import { encodeFrame, FRAME, MAX_IMAGE_BYTES, type Frame } from '../protocol/frames.ts';
import { maxBatchChars } from '../protocol/guest.ts';
import { readFairly } from './fair-reader.ts';
import { renice } from './priority.ts';
import { killWorker, type Launcher } from './wall.ts';

export type WorkerEnd = 'over-rss' | 'out-of-heap' | 'crashed' | 'closed';

/** An isolate, as its worker's frames reach it. */
export interface Occupant {
  receive(frame: Frame): void;
  onWorkerEnd(end: WorkerEnd): void;
}

export interface WorkerOptions {
  /** The real path of dist/sandbox. */
  folder: string;
  launch: Launcher;
  limits: Limits;
  log: Log;
}

/** Counted in checks, not in time, so that a pause of the host is not held against the worker. */
const MAX_SILENT_CHECKS = 15;
const CHECK_EVERY_MS = 1000;
const MAX_STDERR_CHARS = 4000;
const MAX_UTF8_BYTES_PER_CHAR = 3;
/** About what a worker has to itself when it starts. The rest of its RSS is Node's code, which all of them share. */
const STARTING_BYTES = 16 * MIB;
const GREEDY_NICENESS = 10;

export class WorkerProcess implements Disposable {
  /** Resolves once the process is gone. */
  readonly exited: Promise<void>;
  /** Called once, when the worker stops being usable. */
  onEnd: ((end: WorkerEnd) => void) | undefined;
  memoryBytes = STARTING_BYTES;
  readonly #limits: Limits;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #log: Log;
  readonly #occupants = new Map<number, Occupant>();
  readonly #checker: NodeJS.Timeout;
  #lastIsolateId = 0;
  #silentChecks = 0;
  #stderr = '';
  #hasEnded = false;
  #isGreedy = false;
  #yieldsUntil = 0;
  #isYielding = false;

  constructor({ folder, launch, limits, log }: WorkerOptions) {
    this.#log = log;
    this.#limits = limits;
    const flags = [
      '--no-node-snapshot',
      // isolated-vm would allow a young heap of 2 MB, in which a call that builds many objects takes half as long again.
      '--max-semi-space-size=8',
      '--disable-sigusr1',
      '--no-warnings',
      '--permission',
      '--allow-addons',
      // For the thread that guards the making of a snapshot.
      '--allow-worker',
      `--allow-fs-read=${folder}`,
      // The addon's loader looks here to choose between glibc and musl.
      '--allow-fs-read=/etc/alpine-release',
    ];
    const child = (this.#child = launch([...flags, join(folder, 'worker.cjs'), JSON.stringify(limits)]));
    this.exited = new Promise((resolve) => child.on('close', () => resolve()));
    child.on('error', (error) => this.#end('crashed', error));
    // Without a process there are no pipes, and the 'error' above is on its way.
    if (child.pid !== undefined) this.#listen(limits);
    this.#checker = setInterval(() => {
      if (++this.#silentChecks > MAX_SILENT_CHECKS) this.#end('crashed', new Error('The worker fell silent.'));
    }, CHECK_EVERY_MS);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get isUsable(): boolean {
    return !this.#hasEnded;
  }

  /** Gives the id under which the occupant's frames travel. */
  admit(occupant: Occupant): number {
    this.#occupants.set(++this.#lastIsolateId, occupant);
    return this.#lastIsolateId;
  }

  evict(isolateId: number): void {
    this.#occupants.delete(isolateId);
    this.send(FRAME.dispose, isolateId, '');
  }

  send(kind: number, isolateId: number, payload: string | Uint8Array): void {
    if (this.#hasEnded || this.pid === undefined) return;
    for (const chunk of encodeFrame(kind, isolateId, payload)) this.#child.stdin.write(chunk);
  }

  /** `onGone` is called once the host holds them no longer, whether or not the worker has read them. */
  sendRecords(isolateId: number, batch: string, onGone: () => void): void {
    const [frame] = encodeFrame(FRAME.records, isolateId, batch);
    if (this.#hasEnded || this.pid === undefined) onGone();
    else this.#child.stdin.write(frame, onGone);
  }

  /** For this long the worker gives way to other processes, as it does whenever it is greedy. */
  yieldFor(durationMs: number): void {
    this.#yieldsUntil = performance.now() + durationMs;
    this.#setPriority();
  }

  #setPriority(): void {
    const isYielding = this.#isGreedy || performance.now() < this.#yieldsUntil;
    if (isYielding === this.#isYielding || this.pid === undefined || this.#hasEnded) return;
    this.#isYielding = isYielding;
    try {
      renice(this.pid, Math.max(getPriority(), isYielding ? GREEDY_NICENESS : -Infinity));
    } catch (error) {
      this.#log.debug({ workerPid: this.pid, err: error }, "A sandbox worker's priority could not be changed");
    }
  }

  [Symbol.dispose](): void {
    this.close();
  }

  close(): void {
    this.#end('closed');
  }

  #listen(limits: Limits): void {
    const { stdin, stdout, stderr } = this.#child;
    const maxFrameBytes = Math.max(maxBatchChars(limits) * MAX_UTF8_BYTES_PER_CHAR, MAX_IMAGE_BYTES);
    const finishReading = readFairly(stdout, {
      maxFrameBytes,
      onFrame: (frame) => this.#receive(frame),
      onError: (error) => this.#end('crashed', error),
    });
    stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(0, MAX_STDERR_CHARS);
    });
    // The worker's last frames may say why it died, so it is 'close' that ends it.
    this.#child.on('close', (code, signal) => {
      finishReading();
      this.#end('crashed', new Error(`The worker exited with ${signal ?? code}.`));
    });
    for (const pipe of [stdin, stdout, stderr]) pipe.on('error', () => killWorker(this.#child));
  }

  #receive(frame: Frame): void {
    if (this.#hasEnded) return;
    this.#silentChecks = 0;
    if (frame.isolateId === 0) this.#receiveReport(frame.kind, frame.payload.toString());
    else this.#occupants.get(frame.isolateId)?.receive(frame);
  }

  #receiveReport(kind: number, text: string): void {
    if (kind === FRAME.outOfMemory) this.#end(text === 'rss' ? 'over-rss' : 'out-of-heap');
    else if (kind === FRAME.greedy) this.#isGreedy = text === '1';
    else if (kind === FRAME.alive) {
      // Bounded, so that no claim can have every other tenant evicted.
      this.memoryBytes = STARTING_BYTES + Math.min(Math.max(Number(text) || 0, 0), this.#limits.workerRssMb * MIB);
    } else throw new Error('A frame is of no known kind.');
    this.#setPriority();
  }

  #end(end: WorkerEnd, error?: unknown): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearInterval(this.#checker);
    killWorker(this.#child);
    if (end !== 'closed') {
      this.#log.warn({ workerPid: this.pid, end, err: error, stderr: this.#stderr }, 'A sandbox worker was lost');
    }
    this.onEnd?.(end);
    for (const occupant of this.#occupants.values()) occupant.onWorkerEnd(end);
  }
}
