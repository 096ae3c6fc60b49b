// The host's end of one worker. A guest may have taken its worker over, so a frame counts only for an isolate that the
// host put into this very process, and a worker that breaks the protocol or falls silent is killed.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { join } from 'node:path';
import type { Log } from '@fusegate/platform';
import type { Limits } from '../limits.ts';
import { createFrameReader, encodeFrame, FRAME, type Frame } from '../protocol/frames.ts';
import { maxBatchChars } from '../protocol/guest.ts';

export type WorkerEnd = 'out-of-memory' | 'crashed' | 'closed';

/** An isolate, as its worker's frames reach it. */
export interface Occupant {
  receive(frame: Frame): void;
  onWorkerEnd(end: WorkerEnd): void;
}

export interface WorkerOptions {
  /** The real path of dist/sandbox. */
  folder: string;
  limits: Limits;
  log: Log;
}

/** Counted in checks, not in time, so that a pause of the host is not held against the worker. */
const MAX_SILENT_CHECKS = 15;
const CHECK_EVERY_MS = 1000;
const MAX_STDERR_CHARS = 4000;
const MAX_UTF8_BYTES_PER_CHAR = 3;

export class WorkerProcess {
  /** Resolves once the process is gone. */
  readonly exited: Promise<void>;
  /** Called once, when the worker stops being usable. */
  onEnd: ((end: WorkerEnd) => void) | undefined;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #log: Log;
  readonly #occupants = new Map<number, Occupant>();
  readonly #checker: NodeJS.Timeout;
  #lastIsolateId = 0;
  #silentChecks = 0;
  #stderr = '';
  #hasEnded = false;

  constructor({ folder, limits, log }: WorkerOptions) {
    this.#log = log;
    const flags = [
      '--no-node-snapshot',
      '--disable-sigusr1',
      '--no-warnings',
      '--permission',
      '--allow-addons',
      `--allow-fs-read=${folder}`,
      // The addon's loader looks here to choose between glibc and musl.
      '--allow-fs-read=/etc/alpine-release',
    ];
    const args = [...flags, join(folder, 'worker.cjs'), JSON.stringify(limits)];
    const child = (this.#child = spawn(process.execPath, args, { env: {}, cwd: folder }));
    this.exited = new Promise((resolve) => child.on('close', () => resolve()));
    child.on('error', (error) => this.#end('crashed', error));
    child.on('close', (code, signal) => this.#end('crashed', new Error(`The worker exited with ${signal ?? code}.`)));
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

  send(kind: number, isolateId: number, text: string): void {
    if (!this.#hasEnded && this.pid !== undefined) this.#child.stdin.write(encodeFrame(kind, isolateId, text));
  }

  close(): void {
    this.#end('closed');
  }

  #listen(limits: Limits): void {
    const { stdin, stdout, stderr } = this.#child;
    const read = createFrameReader(maxBatchChars(limits) * MAX_UTF8_BYTES_PER_CHAR, (frame) => this.#receive(frame));
    stdout.on('data', (chunk: Buffer) => {
      try {
        if (!this.#hasEnded) read(chunk);
      } catch (error) {
        this.#end('crashed', error);
      }
    });
    stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(0, MAX_STDERR_CHARS);
    });
    // The worker's last frames may say why it died, so it is 'close' that ends it.
    for (const pipe of [stdin, stdout, stderr]) pipe.on('error', () => this.#child.kill('SIGKILL'));
  }

  #receive(frame: Frame): void {
    this.#silentChecks = 0;
    if (frame.kind === FRAME.outOfMemory) this.#end('out-of-memory');
    else this.#occupants.get(frame.isolateId)?.receive(frame);
  }

  #end(end: WorkerEnd, error?: unknown): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearInterval(this.#checker);
    if (this.pid !== undefined) this.#child.kill('SIGKILL');
    if (end !== 'closed') {
      this.#log.warn({ workerPid: this.pid, end, err: error, stderr: this.#stderr }, 'A sandbox worker was lost');
    }
    this.onEnd?.(end);
    for (const occupant of this.#occupants.values()) occupant.onWorkerEnd(end);
  }
}
