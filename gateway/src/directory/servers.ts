import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { createMasker, type Keyring, type Limit } from '@fusegate/platform';
import type { Database, Tx } from '@fusegate/prisma';
import type { Target } from '@fusegate/sandbox';
import { manifestSchema, type Manifest, type ManifestTool } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { readLimit } from '../policy/limits.ts';

interface Deployment {
  id: string;
  manifest: Manifest;
  /** By listed name and by dotted name. */
  tools: Map<string, ManifestTool>;
}

/** A server's active deployment, with what it takes to run it. */
export interface Release extends Deployment {
  target: Target;
  /** Absent when the server has no sensitive secret. */
  mask: ((text: string) => string) | undefined;
}

/** A server, as the call path needs it. */
export interface Server {
  id: string;
  tenantId: string;
  name: string;
  /** Why nobody may use it, if that is so. */
  closedBecause: string | undefined;
  timeoutMs: number;
  limits: Limit[];
  release: Release | undefined;
}

interface Deps {
  db: Database;
  keyring: Keyring;
}

const hostsSchema = z.array(z.string()).nullable();

async function loadDeployment(tx: Tx, id: string): Promise<Deployment> {
  const row = await tx.deployment.findUniqueOrThrow({ where: { id }, select: { manifest: true } });
  const manifest = manifestSchema.parse(JSON.parse(row.manifest));
  const tools = new Map<string, ManifestTool>();
  for (const tool of manifest.tools) tools.set(tool.id, tool).set(tool.listing.name, tool);
  return { id, manifest, tools };
}

async function loadScript(db: Database, tenantId: string, id: string): Promise<string> {
  const { bundle } = await db.asTenant(tenantId, (tx) =>
    tx.deployment.findUniqueOrThrow({ where: { id }, select: { bundle: true } }),
  );
  return new TextDecoder().decode(await promisify(gunzip)(bundle));
}

export function loadServer(
  { db, keyring }: Deps,
  { tenantId, serverId }: { tenantId: string; serverId: string },
  previous: Server | undefined,
): Promise<Server | undefined> {
  return db.asTenant(tenantId, async (tx) => {
    const row = await tx.server.findUnique({ where: { id: serverId } });
    if (!row) return undefined;
    const tenant = await tx.tenant.findUniqueOrThrow({ where: { id: tenantId } });

    async function loadRelease(deploymentId: string, egressHosts: string[] | null): Promise<Release> {
      const ids = await tx.secret.findMany({ where: { serverId }, select: { id: true }, orderBy: { id: 'asc' } });
      const version = hash('sha256', JSON.stringify([deploymentId, ids, egressHosts]));
      if (previous?.release?.target.version === version) return previous.release;

      const deployment = await loadDeployment(tx, deploymentId);
      const rows = await tx.secret.findMany({ where: { serverId } });
      const secrets = rows.map((secret) => [secret.name, keyring.decrypt(secret, secret.ciphertext)] as const);
      const sensitive = secrets.filter(([name]) => deployment.manifest.credentials[name]?.sensitive !== false);
      return {
        ...deployment,
        mask: sensitive.length > 0 ? createMasker(sensitive.map(([, value]) => value)) : undefined,
        target: {
          tenantId,
          serverId,
          version,
          egressHosts,
          secrets: Object.fromEntries(secrets),
          loadScript: () => loadScript(db, tenantId, deploymentId),
        },
      };
    }

    let closedBecause: string | undefined;
    if (tenant.suspended) closedBecause = 'This tenant is suspended. Ask the operator to lift the suspension.';
    else if (!row.enabled) closedBecause = 'This server is disabled. Ask its admin to enable it.';
    return {
      id: serverId,
      tenantId,
      name: row.name,
      closedBecause,
      timeoutMs: row.timeoutMs,
      limits: [...readLimit('server', row), ...readLimit('tenant', tenant)],
      release: row.activeDeploymentId
        ? await loadRelease(row.activeDeploymentId, hostsSchema.parse(row.egressHosts))
        : undefined,
    };
  });
}
