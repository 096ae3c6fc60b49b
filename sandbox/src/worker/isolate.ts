// One isolate in its worker. The guest is given two plain functions and strings, never a Reference or an
// ExternalCopy. What it says is checked for type and size, then relayed under this isolate's id for the host to judge.
import ivm from 'isolated-vm';
import type { Limits } from '../limits.ts';
import { describeError } from '../protocol/describe-error.ts';
import { FRAME, type ImageKind, type StopReason } from '../protocol/frames.ts';
import { maxBatchChars, SCRIPT_NAME, type EnterGuest } from '../protocol/guest.ts';
import { splitHead } from '../protocol/records.ts';
import type { AskWorker } from '../protocol/services.ts';
import { GUEST, GUEST_FILENAME } from './guest-script.ts';

export interface Surroundings {
  guestScript: string;
  createServe(this: void, deliver: (batch: string) => void): AskWorker;
  limits: Limits;
  send(this: void, kind: number, isolateId: number, text: string): void;
  onEnter(this: void): void;
  onCatastrophe(this: void): void;
}

export interface Image {
  kind: ImageKind;
  copy: ivm.ExternalCopy<ArrayBuffer>;
}

/** Takes the payload's memory over, where it has it to itself. */
export function toImage(kind: ImageKind, payload: Buffer): Image {
  const { buffer } = payload;
  const isWhole = buffer instanceof ArrayBuffer && buffer.byteLength === payload.length;
  return { kind, copy: new ivm.ExternalCopy(isWhole ? buffer : new Uint8Array(payload).buffer, { transferOut: true }) };
}

/** A guest can block without using the CPU, so a run also ends after this many times the CPU limit. */
const WALL_TO_CPU_RATIO = 4;
const DISPOSE_GRACE_MS = 2000;
const MAX_REJECTIONS_PER_ENTRY = 10;
const MAX_EVENTS_PER_ENTRY = 32;
const MAX_WAIT_MS = 2 ** 31 - 1;

export class RunningIsolate {
  readonly #id: number;
  readonly #around: Surroundings;
  readonly #isolate: ivm.Isolate;
  readonly #image: Image | undefined;
  #guest: ivm.Reference<EnterGuest> | undefined;
  /** One entry at a time: what arrives meanwhile makes up the next batch. */
  #isEntered = true;
  #wantsEntry = false;
  #inbox = '';
  /** As the guest last said. */
  #waitingEvents = 0;
  #rejections: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  #disposedAt: number | undefined;
  #hasYielded = true;
  /** The clocks when the watchdog first saw the present run. */
  #run = { cpuMs: 0, wallMs: 0 };
  #lastCpuMs = 0;

  constructor(id: number, around: Surroundings, image: Image | undefined) {
    this.#image = image;
    this.#id = id;
    this.#around = around;
    this.#isolate = new ivm.Isolate({
      memoryLimit: around.limits.heapMb,
      snapshot: image?.kind === 'snapshot' ? image.copy : undefined,
      onCatastrophicError: around.onCatastrophe,
      onUnhandledRejection: (error: unknown) => {
        if (this.#rejections.length < MAX_REJECTIONS_PER_ENTRY) this.#rejections.push(describeError(error));
        this.#enter();
      },
    });
  }

  async boot(configJson: string, script: string): Promise<void> {
    const { guestScript, createServe, onEnter } = this.#around;
    const image = this.#image;
    const serve = createServe((batch) => this.deliver(batch));
    onEnter();
    try {
      const context = await this.#isolate.createContext();
      if (image?.kind !== 'snapshot') await context.eval(guestScript, { filename: GUEST_FILENAME });
      this.#guest = await context.evalClosure(
        `"use strict"; return ${GUEST}.attach($0, $1, $2);`,
        [configJson, new ivm.Callback(serve), new ivm.Callback(() => this.#enter(), { ignored: true })],
        { filename: GUEST_FILENAME, result: { reference: true } },
      );
      if (image?.kind !== 'snapshot') {
        const compiled = await this.#isolate.compileScript(script, { filename: SCRIPT_NAME, cachedData: image?.copy });
        await compiled.run(context, { release: true });
      }
    } catch (error) {
      await this.#relayLastWords();
      this.#fail(error);
    }
    image?.copy.release();
    this.#isEntered = false;
    this.#hasYielded = true;
    this.#enter();
  }

  deliver(batch: string): void {
    this.#inbox += batch;
    this.#enter();
  }

  dispose(): void {
    this.#disposedAt ??= performance.now();
    clearTimeout(this.#timer);
    if (!this.#isolate.isDisposed) this.#isolate.dispose();
  }

  /** Stops the isolate if it has run for too long without yielding. `computing`: it has not since the last check. */
  check(): 'idle' | 'busy' | 'computing' | 'stuck' | 'gone' {
    const wallMs = performance.now();
    if (this.#isolate.isDisposed) this.#stop('memory');
    if (this.#disposedAt !== undefined) {
      if (!this.#isEntered) return 'gone';
      return wallMs - this.#disposedAt > DISPOSE_GRACE_MS ? 'stuck' : 'busy';
    }
    const cpuMs = this.#readCpuMs();
    const hasRun = cpuMs !== this.#lastCpuMs;
    this.#lastCpuMs = cpuMs;
    // V8 can resume a guest on its own. An entry queues behind such a run, and so puts it on the clock.
    if (hasRun && !this.#hasYielded && !this.#isEntered) this.#enter();
    const isSameRun = this.#isEntered && !this.#hasYielded;
    if (!isSameRun) this.#run = { cpuMs, wallMs };
    this.#hasYielded = false;
    const spentMs = Math.max(cpuMs - this.#run.cpuMs, (wallMs - this.#run.wallMs) / WALL_TO_CPU_RATIO);
    if (spentMs > this.#around.limits.cpuMs) this.#stop('cpu');
    if (isSameRun) return 'computing';
    return hasRun || this.#isEntered ? 'busy' : 'idle';
  }

  #readCpuMs(): number {
    try {
      return Number(this.#isolate.cpuTime) / 1e6;
    } catch {
      // The heap limit disposed of the isolate on its own thread, just now. The next check reports it.
      return this.#lastCpuMs;
    }
  }

  #enter(): void {
    this.#wantsEntry = true;
    if (this.#isEntered || !this.#guest || this.#disposedAt !== undefined) return;
    this.#wantsEntry = false;
    this.#isEntered = true;
    this.#around.onEnter();
    void this.#exchange(this.#guest);
  }

  async #exchange(guest: ivm.Reference<EnterGuest>): Promise<void> {
    const batch = this.#inbox;
    this.#inbox = '';
    try {
      // Several tasks for one wake of the isolate's thread. The microtasks of each have all run before the next.
      guest.applyIgnored(undefined, [batch]);
      for (let count = 1; count < this.#waitingEvents; count++) guest.applyIgnored(undefined, ['']);
      this.#relay(await guest.apply(undefined, []));
    } catch (error) {
      this.#fail(error);
    }
    this.#isEntered = false;
    this.#hasYielded = true;
    if (this.#wantsEntry) this.#enter();
  }

  #relay(said: unknown): void {
    const { limits, send } = this.#around;
    if (this.#disposedAt !== undefined) return;
    if (typeof said !== 'string' || said.length > maxBatchChars(limits))
      throw new Error('The runtime was tampered with.');
    const [head, batch] = splitHead(said);
    if (batch !== '') send(FRAME.records, this.#id, batch);
    // After the records, so that the host knows whether the connector had registered.
    for (const rejection of this.#rejections.splice(0)) send(FRAME.unhandled, this.#id, rejection);
    const [waitMs = 0, events = 0] = head.split(' ', 2).map(Number);
    this.#waitingEvents = Math.min(events, MAX_EVENTS_PER_ENTRY);
    clearTimeout(this.#timer);
    if (waitMs === 0) this.#wantsEntry = true;
    else if (Number.isFinite(waitMs)) this.#timer = setTimeout(() => this.#enter(), Math.min(waitMs, MAX_WAIT_MS));
  }

  /** What a bundle printed before it threw often says why. */
  async #relayLastWords(): Promise<void> {
    const { limits, send } = this.#around;
    const said: unknown = await this.#guest?.apply(undefined, []).catch(() => undefined);
    if (typeof said === 'string' && said.length <= maxBatchChars(limits))
      send(FRAME.lastWords, this.#id, splitHead(said)[1]);
  }

  #fail(error: unknown): void {
    // isolated-vm disposes of an isolate by itself only at the heap limit.
    if (this.#isolate.isDisposed) this.#stop('memory');
    else this.#stop('threw', describeError(error));
  }

  #stop(reason: StopReason, details = ''): void {
    if (this.#disposedAt !== undefined) return;
    this.#around.send(FRAME.stopped, this.#id, `${reason}\n${details}`);
    this.dispose();
  }
}
