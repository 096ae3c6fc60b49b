import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { createMasker, type Keyring } from '@fusegate/platform';
import type { Database, Server as ServerRow, Tenant, Tx } from '@fusegate/prisma';
import type { Target } from '@fusegate/sandbox';
import { manifestSchema, type Manifest } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Services } from '../services/services.ts';

/** A server's active deployment, with what it takes to run it. */
export interface Release {
  id: string;
  manifest: Manifest;
  target: Target;
  /** Absent when the server has no sensitive secret. */
  mask: ((text: string) => string) | undefined;
}

export interface ReleaseDeps {
  db: Database;
  keyring: Keyring;
  services?: Services;
}

const hostsSchema = z.array(z.string()).nullable();

async function loadScript(db: Database, tenantId: string, id: string): Promise<string> {
  const { bundle } = await db.asTenant(tenantId, (tx) =>
    tx.deployment.findUniqueOrThrow({ where: { id }, select: { bundle: true } }),
  );
  return new TextDecoder().decode(await promisify(gunzip)(bundle));
}

/** Gives `previous` itself while nothing that a running isolate depends on has changed. */
export async function loadRelease(
  { db, keyring, services }: ReleaseDeps,
  tx: Tx,
  { server, tenant, previous }: { server: ServerRow; tenant: Tenant; previous: Release | undefined },
): Promise<Release | undefined> {
  const { id: serverId, activeDeploymentId: id } = server;
  if (!id) return undefined;
  const egressHosts = hostsSchema.parse(server.egressHosts);
  const ids = await tx.secret.findMany({ where: { serverId }, select: { id: true }, orderBy: { id: 'asc' } });
  const version = hash('sha256', JSON.stringify([id, ids, egressHosts]));
  if (previous?.target.version === version) return previous;

  const deployment = await tx.deployment.findUniqueOrThrow({ where: { id }, select: { manifest: true, hash: true } });
  const manifest = manifestSchema.parse(JSON.parse(deployment.manifest));
  const rows = await tx.secret.findMany({ where: { serverId } });
  const secrets = rows.map((secret) => [secret.name, keyring.decrypt(secret, secret.ciphertext)] as const);
  const sensitive = secrets.filter(([name]) => manifest.credentials[name]?.sensitive !== false);
  return {
    id,
    manifest,
    mask: sensitive.length > 0 ? createMasker(sensitive.map(([, value]) => value)) : undefined,
    target: {
      tenantId: tenant.id,
      serverId,
      version,
      bundleHash: deployment.hash,
      network: { allowHosts: egressHosts },
      secrets: Object.fromEntries(secrets),
      loadScript: () => loadScript(db, tenant.id, id),
      ...(services && { openServices: () => services.open({ tenantId: tenant.id, serverId }) }),
    },
  };
}
