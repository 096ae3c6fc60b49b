import { randomUUID } from 'node:crypto';
import type { Keyring } from '@fusegate/platform';
import type { AuditKey, Tx } from '@fusegate/prisma';
import type { Deps } from '../deps.ts';
import type { Head } from './chain.ts';
import { INSTALLATION } from './change.ts';

export type SigningDeps = Pick<Deps, 'db' | 'keyring' | 'now'>;

/** What the checkpoint of an export adds, so that nobody can cut the export's start or pass a range off as the whole. */
interface Extent {
  first: number;
  previous: string;
  since?: Date | undefined;
  until?: Date | undefined;
}

interface PublicKey {
  id: string;
  publicKeyPem: string;
}

type ListedKey = PublicKey & Pick<AuditKey, 'createdAt' | 'isLeaked'>;

function placeOf({ salt }: AuditKey): Parameters<Keyring['encrypt']>[0] {
  return { tenantId: INSTALLATION, serverId: 'checkpoint key', name: salt };
}

function publicKeyOf(keyring: Keyring, row: AuditKey): PublicKey {
  if (row.publicKey) return JSON.parse(keyring.decrypt(placeOf(row), row.publicKey));
  const { id, publicKeyPem } = keyring.checkpointKey(row.salt, row.masterKeyId);
  return { id, publicKeyPem };
}

/** The one that signs comes first. */
export async function listKeys({ db, keyring }: SigningDeps, take?: number): Promise<ListedKey[]> {
  const rows = await db.unscoped.auditKey.findMany({ orderBy: { generation: 'desc' }, take });
  return rows.map((row) => ({ ...publicKeyOf(keyring, row), createdAt: row.createdAt, isLeaked: row.isLeaked }));
}

/** Makes the key that signs from now on. The caller holds the lock that keeps the master key from changing. */
export async function addCheckpointKey(unscoped: Tx, keyring: Keyring, masterKeyId: string): Promise<ListedKey> {
  const row = await unscoped.auditKey.create({ data: { salt: randomUUID(), masterKeyId } });
  return { ...publicKeyOf(keyring, row), createdAt: row.createdAt, isLeaked: false };
}

/** For a master key that is going: its checkpoints must verify when nobody can derive their keys any more. */
export async function keepPublicKeys(unscoped: Tx, keyring: Keyring): Promise<void> {
  for (const row of await unscoped.auditKey.findMany({ where: { publicKey: null } })) {
    const publicKey = keyring.encrypt(placeOf(row), JSON.stringify(publicKeyOf(keyring, row)));
    await unscoped.auditKey.update({ where: { generation: row.generation }, data: { publicKey } });
  }
}

export async function currentCheckpointKey(deps: SigningDeps): Promise<ReturnType<Keyring['checkpointKey']>> {
  const { salt, masterKeyId } = await deps.db.unscoped.auditKey.findFirstOrThrow({ orderBy: { generation: 'desc' } });
  return deps.keyring.checkpointKey(salt, masterKeyId);
}

/** One line, whose signature covers all of it before that field. */
export async function signCheckpoint(
  deps: SigningDeps,
  tenantId: string,
  head: Head & Partial<Extent>,
): Promise<string> {
  const key = await currentCheckpointKey(deps);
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
