import { notStarted } from './faults.ts';
import { WorkerProcess, type WorkerOptions } from './worker-process.ts';

/** Long enough for the call that took a spare to be answered before another process starts. */
const REFILL_DELAY_MS = 50;

/** Owns every worker process, and keeps a few started that no tenant has touched. */
export class Workers {
  readonly #options: WorkerOptions;
  readonly #spareCount: number;
  readonly #all = new Set<WorkerProcess>();
  #spares: WorkerProcess[] = [];
  #refill: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(options: WorkerOptions, spareCount: number) {
    this.#spareCount = spareCount;
    this.#options = options;
    this.#startSpares();
  }

  get count(): number {
    return this.#all.size;
  }

  /** The worker is the taker's for good: it is never handed out again. */
  take(): WorkerProcess {
    this.#spares = this.#spares.filter((spare) => spare.isUsable);
    const worker = this.#spares.shift() ?? this.#start();
    this.#refill ??= setTimeout(() => this.#startSpares(), REFILL_DELAY_MS);
    return worker;
  }

  /** For work that nobody waits for: it takes no spare, and gives way to calls. */
  startInBackground(): WorkerProcess {
    const worker = this.#start();
    worker.yieldFor(Infinity);
    return worker;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#refill);
    const workers = [...this.#all];
    for (const worker of workers) worker.close();
    await Promise.all(workers.map((worker) => worker.exited));
  }

  #startSpares(): void {
    this.#refill = undefined;
    try {
      while (this.#spares.length < this.#spareCount) this.#spares.push(this.#start());
    } catch (error) {
      this.#options.log.error({ err: error }, 'A spare sandbox worker could not be started');
    }
  }

  #start(): WorkerProcess {
    if (this.#isClosed) throw notStarted('The gateway is shutting down.');
    const worker = new WorkerProcess(this.#options);
    this.#all.add(worker);
    void worker.exited.then(() => this.#all.delete(worker));
    return worker;
  }
}
