// Tells in one statement whether anything that a server is read from has changed. `xmin` names the transaction that
// wrote a row, so any insert, update or delete changes the stamp, whoever makes it and whether or not it is announced.
import { createBatcher } from '@fusegate/platform';
import { Prisma, type Database } from '@fusegate/prisma';

/** Beside `servers`, as `s`. What the gateway reads of a deployment never changes. */
export const STAMPED_ROWS = {
  tenants: 'id = s.tenant_id',
  policies: 'subject_id IN (s.id, s.tenant_id)',
  kill_switches: 'tenant_id = s.tenant_id AND (server_id = s.id OR server_id IS NULL)',
  capture_windows: 'server_id = s.id',
  account_providers: 'server_id = s.id',
  secrets: 'server_id = s.id',
  client_certificates: 'tenant_id = s.tenant_id AND server_id = s.id',
  remotes: 'server_id = s.id',
};

const STAMP = Prisma.raw(
  `concat(s.xmin, ${Object.entries(STAMPED_ROWS)
    .map(([table, where]) => `ARRAY(SELECT xmin FROM ${table} WHERE ${where})`)
    .join()})`,
);

/** Resolves with nothing for a server that is gone. */
export type ReadStamp = (serverId: string) => Promise<string | undefined>;

export function createStampReader({ unscoped }: Database): ReadStamp {
  const read = createBatcher(
    (_, ids: string[]) => unscoped.$queryRaw<{ id: string; stamp: string }[]>`
      SELECT s.id::text, ${STAMP} AS stamp FROM servers s WHERE s.id = ANY(${ids}::uuid[])`,
  );
  return async (serverId) => (await read('', serverId).answer).find(({ id }) => id === serverId)?.stamp;
}
