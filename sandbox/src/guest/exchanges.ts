interface ExchangeOptions {
  /** Past this many, questions wait their turn in the guest's own heap. */
  maxOpen: number;
  start(this: void, id: number, question: string): void;
  cancel?(this: void, id: number): void;
}

export interface Exchanges<Answer> {
  ask(this: void, question: string, signal?: AbortSignal): Promise<Answer>;
  settle(this: void, id: number, answer: Answer): void;
}

/** Pairs the questions that leave the isolate with the answers that come back later. */
export function createExchanges<Answer>({ maxOpen, start, cancel }: ExchangeOptions): Exchanges<Answer> {
  const unsettled = new Map<number, (answer: Answer) => void>();
  const unsent = new Map<number, string>();
  let lastId = 0;

  function startWaiting(): void {
    for (const [id, question] of unsent) {
      if (unsettled.size - unsent.size >= maxOpen) return;
      unsent.delete(id);
      start(id, question);
    }
  }

  function forget(id: number): void {
    unsent.delete(id);
    unsettled.delete(id);
    startWaiting();
  }

  function ask(question: string, signal?: AbortSignal): Promise<Answer> {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) return reject(signal.reason);
      const id = ++lastId;
      const onAbort = (): void => {
        if (!unsent.has(id)) cancel?.(id);
        forget(id);
        reject(signal?.reason);
      };
      signal?.addEventListener('abort', onAbort, { once: true });
      unsettled.set(id, (answer) => {
        signal?.removeEventListener('abort', onAbort);
        forget(id);
        resolve(answer);
      });
      unsent.set(id, question);
      startWaiting();
    });
  }

  return { ask, settle: (id, answer) => unsettled.get(id)?.(answer) };
}
