import type { Keyring } from '@fusegate/platform';
import type { Deps } from '../deps.ts';
import type { Head } from './chain.ts';

export type SigningDeps = Pick<Deps, 'db' | 'keyring' | 'now'>;

type Key = ReturnType<Keyring['checkpointKey']> & { createdAt: Date };

/** What the checkpoint of an export adds, so that nobody can cut the export's start or pass a range off as the whole. */
interface Extent {
  first: number;
  previous: string;
  since?: Date | undefined;
  until?: Date | undefined;
}

/** The one that signs comes first. */
export async function listKeys({ db, keyring }: SigningDeps, take?: number): Promise<Key[]> {
  const rows = await db.unscoped.auditKey.findMany({ orderBy: { generation: 'desc' }, take });
  return rows.map(({ salt, createdAt }) => ({ ...keyring.checkpointKey(salt), createdAt }));
}

/** One line, whose signature covers all of it before that field. */
export async function signCheckpoint(
  deps: SigningDeps,
  tenantId: string,
  head: Head & Partial<Extent>,
): Promise<string> {
  const [key] = await listKeys(deps, 1);
  if (!key) throw new Error('the table audit_keys is empty');
  const { seq: size, hash, first, previous, since, until } = head;
  const stated = {
    tenantId,
    size,
    head: hash,
    time: new Date(deps.now()),
    keyId: key.id,
    first,
    previous,
    since,
    until,
  };
  const covered = JSON.stringify({ type: 'checkpoint', format: 1, ...stated }).slice(0, -1);
  return `${covered},"signature":"${key.sign(covered)}"}`;
}

/** Keeps a checkpoint of each log that has grown since its last. */
export async function keepCheckpoints(deps: SigningDeps): Promise<void> {
  const grown = await deps.db.unscoped.$queryRaw<{ tenantId: string; seq: bigint; hash: string }[]>`
    SELECT tenant_id AS "tenantId", seq, hash FROM audit_heads head
    WHERE seq > 0 AND NOT EXISTS (SELECT FROM audit_checkpoints WHERE tenant_id = head.tenant_id AND size = head.seq)`;
  for (const { tenantId, seq, hash } of grown) {
    const data = { tenantId, size: seq, line: await signCheckpoint(deps, tenantId, { seq: Number(seq), hash }) };
    await deps.db.asTenant(tenantId, (tx) => tx.auditCheckpoint.createMany({ data, skipDuplicates: true }));
  }
}
