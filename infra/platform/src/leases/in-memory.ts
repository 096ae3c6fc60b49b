/**
 * Resolves once the caller alone holds the tenant's lease of that name. Aborting `until` ends the lease, or the wait
 * for it, which then rejects with the signal's reason.
 */
export type Lease = (tenantId: string, name: string, until: AbortSignal) => Promise<void>;

/** Grants each lease in the order it was asked for. */
export function leaseInMemory(): Lease {
  // A Set keeps its order. Its first member holds the lease.
  const queues = new Map<string, Set<() => void>>();

  return (tenantId, name, until) =>
    new Promise((grant, reject) => {
      until.throwIfAborted();
      const key = `${tenantId}:${name}`;
      const queue = queues.get(key) ?? new Set();
      queues.set(key, queue.add(grant));
      if (queue.size === 1) grant();

      until.addEventListener('abort', () => {
        reject(until.reason);
        queue.delete(grant);
        const [first] = queue;
        if (first) first();
        else queues.delete(key);
      });
    });
}
