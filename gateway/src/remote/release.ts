import type { Keyring } from '@fusegate/platform';
import { openAddress, secretsOf, withhold, type Address, type Upstream } from '@fusegate/platform/remote';
import type { Remote, Tx } from '@fusegate/prisma';
import { readManifest, type Manifest } from '@fusegate/sdk/contracts';

/** Where a remote server's calls go. `headers` are read for each call, so a copy may carry a person's own. */
export interface RemoteTarget extends Upstream {
  serverId: string;
  /** A session is kept for as long as this stays the same. */
  version: string;
  manifest: Manifest;
}

type Seen = Manifest | 'as approved' | undefined;

/** What the upstream offered at its last check. */
export async function readSeen(tx: Tx, { seenDeploymentId: id }: Remote, approvedId: string): Promise<Seen> {
  if (id === approvedId) return 'as approved';
  // An unapproved one is deleted when a newer one is seen, which is then announced.
  const seen = id && (await tx.deployment.findUnique({ where: { id }, select: { manifest: true } }));
  return seen ? readManifest(seen) : undefined;
}

/** A remote server's address, the secrets in it, and what may be offered of its approved manifest. */
export function readRemote(
  keyring: Keyring,
  row: Remote,
  { approved, seen }: { approved: Manifest; seen: Seen },
): { address: Address; secrets: string[]; manifest: Manifest } {
  const address = openAddress(keyring, row);
  return {
    address,
    secrets: secretsOf(address),
    manifest: seen === 'as approved' ? approved : withhold(approved, seen),
  };
}
