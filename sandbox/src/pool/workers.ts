import { WorkerProcess, type WorkerOptions } from './worker-process.ts';

/** Long enough for the call that took a spare to be answered before another process starts. */
const REFILL_DELAY_MS = 50;

/** Owns every worker process, and keeps a few started that no tenant has touched. */
export class Workers {
  readonly #options: WorkerOptions;
  readonly #all = new Set<WorkerProcess>();
  #spares: WorkerProcess[] = [];
  #refill: NodeJS.Timeout | undefined;

  constructor(options: WorkerOptions) {
    this.#options = options;
    this.#startSpares();
  }

  /** The worker is the taker's for good: it is never handed out again. */
  take(): WorkerProcess {
    this.#spares = this.#spares.filter((spare) => spare.isUsable);
    this.#refill ??= setTimeout(() => this.#startSpares(), REFILL_DELAY_MS);
    return this.#spares.shift() ?? this.#start();
  }

  async close(): Promise<void> {
    clearTimeout(this.#refill);
    const workers = [...this.#all];
    for (const worker of workers) worker.close();
    await Promise.all(workers.map((worker) => worker.exited));
  }

  #startSpares(): void {
    this.#refill = undefined;
    try {
      while (this.#spares.length < this.#options.limits.spareWorkers) this.#spares.push(this.#start());
    } catch (error) {
      this.#options.log.error({ err: error }, 'A spare sandbox worker could not be started');
    }
  }

  #start(): WorkerProcess {
    const worker = new WorkerProcess(this.#options);
    this.#all.add(worker);
    void worker.exited.then(() => this.#all.delete(worker));
    return worker;
  }
}
