import type { Keyring } from '@fusegate/platform';
import { openAddress, secretsOf, withhold, type Address, type Upstream } from '@fusegate/platform/remote';
import type { Remote, Tx } from '@fusegate/prisma';
import { manifestSchema, type Manifest } from '@fusegate/sdk/contracts';

/** Where a remote server's calls go. `headers` are read for each call, so a copy may carry a person's own. */
export interface RemoteTarget extends Upstream {
  serverId: string;
  /** A session is kept for as long as this stays the same. */
  version: string;
  manifest: Manifest;
}

/** A remote server's address, the secrets in it, and what may be offered of its approved manifest. */
export async function readRemote(
  keyring: Keyring,
  tx: Tx,
  { row, approved }: { row: Remote; approved: Manifest },
): Promise<{ address: Address; secrets: string[]; manifest: Manifest }> {
  const address = openAddress(keyring, row);
  const id = row.seenDeploymentId;
  // An unapproved one is deleted when a newer one is seen, which is then announced.
  const seen = id && (await tx.deployment.findUnique({ where: { id }, select: { manifest: true } }));
  const offered = seen ? manifestSchema.parse(JSON.parse(seen.manifest)) : undefined;
  return { address, secrets: secretsOf(address), manifest: withhold(approved, offered) };
}
