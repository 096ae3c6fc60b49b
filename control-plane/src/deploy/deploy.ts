import { randomUUIDv7 } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Tx } from '@fusegate/prisma';
import { applyUploadClaims } from '@fusegate/sandbox';
import { manifestSchema, type DeployReply, type Manifest } from '@fusegate/sdk/contracts';
import type { ServerScope } from '../access/guard.ts';
import { withUrl } from '../api/servers.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { withPortableSchemas } from './portable-schemas.ts';

export interface Bundle {
  script: string;
  hash: string;
  /** Gzipped. */
  sourceMap?: Uint8Array<ArrayBuffer>;
  /** What the published CLI says of its own bundle. */
  claims?: { tools: unknown; manifest: unknown };
}

interface Release {
  id: string;
  manifest: Manifest;
}

/** The caller announces the server once this has committed. */
export async function activate(
  tx: Tx,
  scope: ServerScope,
  { type, id, hash }: { type: string; id: string; hash: string },
): Promise<void> {
  await tx.server.update({ where: { id: scope.serverId }, data: { activeDeploymentId: id } });
  await recordChange(tx, scope, { type, deploymentId: id, bundleHash: hash });
}

/** Nothing is stored until the bundle has booted, so one that cannot leaves the active deployment serving. */
async function release({ db, sandbox, notices }: Deps, scope: ServerScope, bundle: Bundle): Promise<Release> {
  const { tenantId, serverId } = scope;
  const { script, hash, sourceMap, claims } = bundle;
  const booted = await sandbox.inspect(tenantId, script);
  const manifest = withPortableSchemas(claims ? applyUploadClaims(booted, claims) : booted);
  const data = {
    id: randomUUIDv7(),
    tenantId,
    serverId,
    hash,
    bundle: await promisify(gzip)(script),
    manifest: JSON.stringify(manifest),
  };
  const id = await db.asTenant(tenantId, async (tx) => {
    await tx.deployment.createMany({ data, skipDuplicates: true });
    const row = await tx.deployment.update({
      where: { serverId_hash: { serverId, hash } },
      data: { manifest: data.manifest, sourceMap },
      select: { id: true },
    });
    await activate(tx, scope, { type: 'deployment.activated', id: row.id, hash });
    return row.id;
  });
  await notices.announce(serverId);
  return { id, manifest };
}

export async function deploy(deps: Deps, scope: ServerScope, bundle: Bundle): Promise<DeployReply> {
  const { tenantId, serverId } = scope;
  const { server, secrets, known } = await deps.db.asTenant(tenantId, async (tx) => ({
    server: await tx.server.findUniqueOrThrow({ where: { id: serverId } }),
    secrets: await tx.secret.findMany({ where: { serverId }, select: { name: true } }),
    known: await tx.deployment.findUnique({
      where: { serverId_hash: { serverId, hash: bundle.hash } },
      select: { id: true, manifest: true },
    }),
  }));

  const isUnchanged = known !== null && known.id === server.activeDeploymentId;
  // Editing a comment moves lines and leaves the script as it was.
  const { sourceMap } = bundle;
  if (isUnchanged && sourceMap) {
    await deps.db.asTenant(tenantId, (tx) =>
      tx.deployment.updateMany({ where: { id: known.id }, data: { sourceMap } }),
    );
  }
  const { id, manifest } = isUnchanged
    ? { id: known.id, manifest: manifestSchema.parse(JSON.parse(known.manifest)) }
    : await release(deps, scope, bundle);

  const warnings = Object.entries(manifest.credentials)
    .filter(([key, { required }]) => required && !secrets.some(({ name }) => name === key))
    .map(([key]) => `The credential ${key} is not set. Set it with PUT /api/v1/servers/${serverId}/secrets/${key}.`);
  warnings.push(...(manifest.warnings ?? []));
  if (!server.enabled) warnings.push('This server is disabled, so agents cannot call it.');
  return {
    status: isUnchanged ? 'restored' : 'deployed',
    deployment_id: id,
    server_id: serverId,
    server_name: server.name,
    url: withUrl(deps, server).url,
    message: isUnchanged ? 'This bundle is already serving.' : 'This bundle is now serving.',
    warnings,
  };
}
