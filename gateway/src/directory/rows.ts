// Reads what is stored of a server. Those of one tenant that are asked for in one turn of the event loop are read
// together, so a virtual server's hundred members take no more queries than one. No read begins before it is asked for.
import { setImmediate } from 'node:timers/promises';
import type {
  AccountProvider,
  CaptureWindow,
  ClientCertificate,
  Database,
  KillSwitch,
  Remote,
  Server,
  Tenant,
  Tx,
} from '@fusegate/prisma';

export interface ServerRows {
  server: Server;
  tenant: Tenant;
  switches: KillSwitch[];
  policyJson: string;
  tenantPolicyJson: string;
  capture: CaptureWindow | undefined;
  provider: AccountProvider | undefined;
  secretIds: string[];
  certificate: ClientCertificate | undefined;
  remote: Remote | undefined;
}

export type ReadRows = (tenantId: string, serverId: string) => Promise<ServerRows | undefined>;

async function readAll(tx: Tx, tenantId: string, ids: string[]): Promise<Map<string, ServerRows>> {
  const servers = await tx.server.findMany({ where: { id: { in: ids } } });
  if (servers.length === 0) return new Map();
  const where = { serverId: { in: ids } };
  const tenant = await tx.tenant.findUniqueOrThrow({ where: { id: tenantId } });
  const switches = await tx.killSwitch.findMany({ where: { OR: [where, { serverId: null }] } });
  const policies = await tx.policy.findMany({ where: { subjectId: { in: [...ids, tenantId] } } });
  const captures = await tx.captureWindow.findMany({ where });
  const providers = await tx.accountProvider.findMany({ where });
  const secrets = await tx.secret.findMany({ where, select: { id: true, serverId: true }, orderBy: { id: 'asc' } });
  const certificates = await tx.clientCertificate.findMany({ where });
  const remotes = servers.some(({ kind }) => kind === 'remote') ? await tx.remote.findMany({ where }) : [];

  const policyOf = (id: string): string => policies.find(({ subjectId }) => subjectId === id)?.json ?? '{}';
  function rowsOf(server: Server): ServerRows {
    const isOwn = ({ serverId }: { serverId: string | null }): boolean => serverId === server.id;
    return {
      server,
      tenant,
      switches: switches.filter((row) => row.serverId === null || isOwn(row)),
      policyJson: policyOf(server.id),
      tenantPolicyJson: policyOf(tenantId),
      capture: captures.find(isOwn),
      provider: providers.find(isOwn),
      secretIds: secrets.filter(isOwn).map(({ id }) => id),
      certificate: certificates.find(isOwn),
      remote: remotes.find(isOwn),
    };
  }
  return new Map(servers.map((server) => [server.id, rowsOf(server)]));
}

export function createRowReader(db: Database): ReadRows {
  const batches = new Map<string, { ids: string[]; rows: Promise<Map<string, ServerRows>> }>();

  async function readSoon(tenantId: string, ids: string[]): Promise<Map<string, ServerRows>> {
    await setImmediate();
    batches.delete(tenantId);
    return db.asTenant(tenantId, (tx) => readAll(tx, tenantId, ids));
  }

  return async (tenantId, serverId) => {
    let batch = batches.get(tenantId);
    if (!batch) {
      const ids: string[] = [];
      batches.set(tenantId, (batch = { ids, rows: readSoon(tenantId, ids) }));
    }
    batch.ids.push(serverId);
    return (await batch.rows).get(serverId);
  };
}
