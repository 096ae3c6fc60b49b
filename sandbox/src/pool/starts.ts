// Chooses how a bundle wakes: from its snapshot, from source with a code cache, or from source alone. Images only save
// time, so no failure to make, store or read one ever fails a call or a deploy.
import { hash } from 'node:crypto';
import type { Log } from '@fusegate/platform';
import { FRAME, type ImageKind } from '../protocol/frames.ts';
import type { Bundle, Image, Images } from './images.ts';
import type { Target } from './target.ts';
import { createTurns } from './turns.ts';
import type { WorkerProcess } from './worker-process.ts';
import type { Workers } from './workers.ts';

export interface Start {
  image: Image | undefined;
  /** Empty with a snapshot. */
  script: string;
}

interface Job {
  tenantId: string;
  script: string;
  wanted: ImageKind;
}

const MAX_REASON_CHARS = 300;

/** Gives nothing when the node is shutting down. An empty code cache records that not even that could be made. */
function makeImage(worker: WorkerProcess, job: Job): Promise<{ image: Image; obstacle?: string } | undefined> {
  return new Promise((resolve) => {
    let image: Image = { kind: 'codeCache', bytes: new Uint8Array() };
    const id = worker.admit({
      receive({ kind, payload }) {
        if (kind === FRAME.codeCache) image = { kind: 'codeCache', bytes: payload };
        else if (kind === FRAME.snapshot) resolve({ image: { kind: 'snapshot', bytes: payload } });
        else resolve({ image, obstacle: payload.toString('utf8', 0, MAX_REASON_CHARS) });
      },
      onWorkerEnd: (end) => resolve(end === 'closed' ? undefined : { image, obstacle: 'making it ended the process' }),
    });
    worker.send(FRAME.prepare, id, `${job.wanted}\n${job.script}`);
    if (!worker.isUsable) resolve(undefined);
  });
}

export class Starts {
  readonly #images: Images | undefined;
  readonly #workers: Workers;
  readonly #log: Log;
  readonly #takeTurn = createTurns(1);
  readonly #queued = new Set<string>();

  constructor({ images, workers, log }: { images: Images | undefined; workers: Workers; log: Log }) {
    this.#images = images;
    this.#workers = workers;
    this.#log = log;
  }

  async load(target: Target): Promise<Start> {
    const image = await this.#images?.load(target);
    if (image?.kind === 'snapshot') return { image, script: '' };
    const script = await target.loadScript();
    if (!image) void this.#prepareLater(target, 'snapshot');
    return { image: image?.bytes.length ? image : undefined, script };
  }

  /** For a bundle whose snapshot has just failed to restore. */
  async loadWithoutSnapshot(target: Target): Promise<Start> {
    const { tenantId, serverId } = target;
    this.#log.warn({ tenantId, serverId }, 'A snapshot failed to restore, so its connector starts from source');
    await this.#images?.discardSnapshot(target).catch((error: unknown) => this.#complain(error));
    const script = await target.loadScript();
    void this.#prepareLater(target, 'codeCache');
    return { image: undefined, script };
  }

  /** `worker` must be a throwaway that has run no other tenant's code. */
  async prepare(worker: WorkerProcess, job: Job): Promise<void> {
    const bundle = this.#lacking(job);
    const made = bundle && (await makeImage(worker, job));
    if (!made) return;
    if (made.obstacle) this.#log.debug({ ...bundle, reason: made.obstacle }, 'A bundle has no snapshot');
    await this.#images?.save(bundle, made.image).catch((error: unknown) => this.#complain(error));
  }

  /** An image is filed under the hash of the very script that it was made from. */
  #lacking({ tenantId, script }: Job): Bundle | undefined {
    if (!this.#images) return undefined;
    const bundle = { tenantId, bundleHash: hash('sha256', script) };
    return this.#images.kindOf(bundle) ? undefined : bundle;
  }

  /** The script is read again at its turn: a new node may have thousands waiting, of a megabyte each. */
  async #prepareLater(target: Target, wanted: ImageKind): Promise<void> {
    const { tenantId, bundleHash } = target;
    const bundle = { tenantId, bundleHash };
    const key = JSON.stringify(bundle);
    if (!this.#images || this.#images.kindOf(bundle) || this.#queued.has(key)) return;
    this.#queued.add(key);
    try {
      await this.#takeTurn(tenantId, async () => {
        const job = { tenantId, wanted, script: await target.loadScript() };
        using worker = this.#workers.startInBackground();
        await this.prepare(worker, job);
      });
    } catch (error) {
      // The queue is full, the script could not be read, or the node is shutting down. The next wake asks again.
      this.#log.debug({ err: error, ...bundle }, 'A snapshot was put off');
    } finally {
      this.#queued.delete(key);
    }
  }

  #complain(error: unknown): void {
    this.#log.warn({ err: error }, 'The folder of snapshots could not be written');
  }
}
