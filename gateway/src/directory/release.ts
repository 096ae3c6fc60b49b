import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Keyring } from '@fusegate/platform';
import { policyOfTenant, readClientCertificate, type EgressPolicy } from '@fusegate/platform/egress';
import type { Database } from '@fusegate/prisma';
import type { Target } from '@fusegate/sandbox';
import { createMasker, readManifest, type Fault, type Manifest } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { readRemote, readSeen, type RemoteTarget } from '../remote/release.ts';
import { readCredentials, type MissingCredential } from '../services/credentials.ts';
import type { Services } from '../services/services.ts';
import type { ServerRows } from './rows.ts';

/** A server's active deployment, with what it takes to run it. */
export interface Release {
  id: string;
  manifest: Manifest;
  target: Target;
  /** Of a remote server, whose calls go there and never to the sandbox. */
  upstream?: RemoteTarget;
  /** Absent when the server has no sensitive secret. */
  mask: ((text: string) => string) | undefined;
  /** What one character can cost the mask. */
  maskSteps: number;
  /** The required credentials that have no value. */
  missing: MissingCredential[];
  /** Puts a failure of step 6 in the terms of a person's account. */
  explain?(fault: Fault): Fault;
}

export interface ReleaseDeps {
  db: Database;
  keyring: Keyring;
  services: Services;
}

const STEPS_PER_SECRET = 20;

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
  { server, tenant, secretIds, certificate, remote: row }: ServerRows,
  previous: Release | undefined,
): Promise<Release | undefined> {
  const { id: serverId, activeDeploymentId: id } = server;
  if (!id) return undefined;
  const allowHosts = hostsSchema.parse(server.egressHosts);
  // Database connections and an upstream's sessions depend on this alone, and so outlast a redeploy.
  const access = hash(
    'sha256',
    JSON.stringify([secretIds, allowHosts, tenant.egressOpenings, certificate?.id, row?.version]),
  );
  const version = hash('sha256', id + access + (row?.seenDeploymentId ?? ''));
  if (previous?.target.version === version) return previous;

  const { deployment, rows, seen } = await db.asTenant(tenant.id, async (tx) => ({
    deployment: await tx.deployment.findUniqueOrThrow({ where: { id }, select: { manifest: true, hash: true } }),
    rows: secretIds.length > 0 ? await tx.secret.findMany({ where: { serverId } }) : [],
    seen: row && (await readSeen(tx, row, id)),
  }));
  const approved = readManifest(deployment);
  const remote = row && readRemote(keyring, row, { approved, seen });
  const manifest = remote?.manifest ?? approved;
  const { visible, sensitive, sealed, databases, missing } = readCredentials(keyring, { serverId, manifest, rows });
  sensitive.push(...(remote?.secrets ?? []));
  const mask = sensitive.length > 0 ? createMasker(sensitive) : undefined;
  const network: EgressPolicy = {
    ...policyOfTenant(tenant),
    serverId,
    allowHosts,
    allowsPlaintext: !remote,
    certificate: certificate ? readClientCertificate(keyring, certificate) : undefined,
    secrets: sealed,
    mask,
  };
  const asker = { tenantId: tenant.id, serverId, version: access, network, databases };
  return {
    id,
    manifest,
    mask,
    maskSteps: sensitive.length * STEPS_PER_SECRET,
    missing,
    upstream: remote && { ...remote.address, network, serverId, version: access, manifest },
    target: {
      tenantId: tenant.id,
      serverId,
      version,
      bundleHash: deployment.hash,
      network,
      secrets: visible,
      loadScript: () => loadScript(db, tenant.id, id),
      openServices: () => services.open(asker),
    },
  };
}
