const MAX_BATCH_SIZE = 256;

interface Batch<Item, Answer> {
  items: Item[];
  outcome: PromiseWithResolvers<Answer>;
}

/** An item's place in its batch, and the promise that the whole batch shares. */
export interface Ticket<Answer> {
  index: number;
  answer: Promise<Answer>;
}

/**
 * Gathers the items of one key that arrive in one turn of the event loop, or while that key's last batch is
 * still out, and sends them together. A lone item waits for no timer, and a key's batches keep their order.
 */
export function createBatcher<Item, Answer>(
  send: (key: string, items: Item[]) => Promise<Answer>,
): (key: string, item: Item) => Ticket<Answer> {
  const queues = new Map<string, Batch<Item, Answer>[]>();

  function sendNext(key: string, queue: Batch<Item, Answer>[]): void {
    const batch = queue.shift();
    if (!batch) return void queues.delete(key);
    void send(key, batch.items)
      .then(batch.outcome.resolve, (error: unknown) => {
        // What waited behind a failure fails with it, so that no wait outlasts one of the store's deadlines.
        for (const { outcome } of [batch, ...queue.splice(0)]) outcome.reject(error);
      })
      .then(() => setImmediate(sendNext, key, queue));
  }

  return (key, item) => {
    let queue = queues.get(key);
    if (!queue) {
      queues.set(key, (queue = []));
      setImmediate(sendNext, key, queue);
    }
    let batch = queue.at(-1);
    if (!batch || batch.items.length >= MAX_BATCH_SIZE) {
      queue.push((batch = { items: [], outcome: Promise.withResolvers() }));
    }
    return { index: batch.items.push(item) - 1, answer: batch.outcome.promise };
  };
}
