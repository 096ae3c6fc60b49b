const LANES = 4;

export type InLane = <Result>(tenantId: string, work: () => Promise<Result>) => Promise<Result>;

/** Runs a few jobs of each tenant at a time, so that no tenant's state takes every connection to our database. */
export function createLanes(): InLane {
  const lasts = new Map<string, Promise<unknown>>();
  let turn = 0;
  return (tenantId, work) => {
    const lane = `${tenantId} ${turn++ % LANES}`;
    const result = lasts.get(lane)?.then(work) ?? Promise.try(work);
    const last: Promise<unknown> = result.catch(() => {}).then(() => lasts.get(lane) === last && lasts.delete(lane));
    lasts.set(lane, last);
    return result;
  };
}
