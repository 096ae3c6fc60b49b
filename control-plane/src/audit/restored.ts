// What a restore does to the data that it has loaded, before anyone is served: each log is told of the gap, and what
// may have been spent or withdrawn in that gap is ended.
import { formatEvent } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import { endConnections } from '../oauth/connections.ts';
import { append, lockHead } from './append.ts';
import { currentCheckpointKey, type SigningDeps } from './checkpoint.ts';

const REASON = 'restored_from_backup';
const principal = { kind: 'operator' } as const;
/** The OAuth records that outlast a sign-in. Codes and requests under way work once. */
const LASTING_OAUTH_MODELS = ['Client', 'Grant', 'AccessToken', 'RefreshToken', 'ReplayDetection'];

interface Restore {
  backupTime: string;
  tokens: 'kept' | 'revoked';
}

export interface Resumed {
  logs: number;
  /** Those that were live in the backup, whether kept or revoked. */
  tokens: number;
  connections: number;
}

/**
 * The break comes right after the backup's last record, which is where the two histories part. It has a signature of
 * its own, or else whoever can write to the database could pass a rewrite off as a restore.
 */
async function recordBreaks(deps: SigningDeps, restore: Restore): Promise<number> {
  const { unscoped: tx } = deps.db;
  const key = await currentCheckpointKey(deps);
  const logs = await tx.auditHead.findMany({ select: { tenantId: true } });
  for (const { tenantId } of logs) {
    const head = await lockHead(tx, tenantId, 'wait');
    if (!head) throw new Error('a log has lost its head');
    const stated = { principal, ...restore, afterSeq: head.seq, afterHash: head.hash, keyId: key.id };
    const covered = formatEvent({ type: 'audit.restored', tenantId, ...stated }).slice(0, -1);
    await append(tx, head, { events: [`${covered},"signature":"${key.sign(covered)}"}`], batchIds: [] });
  }
  return logs.length;
}

async function recordAll(tx: Tx, events: Parameters<typeof formatEvent>[0][]): Promise<void> {
  const data = events.map((event) => ({
    tenantId: event.tenantId,
    events: formatEvent({ ...event, principal, reason: REASON }),
  }));
  await tx.auditOutbox.createMany({ data });
}

/** Each works once or is cheap to get again, so nobody is asked. */
async function endShortLived(tx: Tx): Promise<void> {
  await tx.session.deleteMany();
  await tx.link.deleteMany();
  await tx.oauthRecord.deleteMany({ where: { model: { notIn: LASTING_OAUTH_MODELS } } });

  const invitations = await tx.invitation.findMany();
  await tx.invitation.deleteMany();
  await recordAll(
    tx,
    invitations.map(({ id, tenantId, email }) => ({ type: 'invitation.withdrawn', tenantId, invitationId: id, email })),
  );

  // One that waited may have been approved and run since. One that was spent may have had its next round.
  await tx.callApproval.updateMany({ where: { nextRound: { not: null } }, data: { nextRound: null } });
  const approvals = await tx.callApproval.updateManyAndReturn({
    where: { status: { in: ['waiting', 'approved'] } },
    data: { status: 'expired', ciphertext: null, notifyAt: null },
  });
  await recordAll(
    tx,
    approvals.map(({ id, tenantId, serverId, tool, decidedAt }) => ({
      type: 'call_approval.expired',
      tenantId,
      serverId,
      tool,
      callApproval: { id },
      wasApproved: !!decidedAt,
    })),
  );
}

async function revokeTokens(tx: Tx, revokedAt: Date): Promise<void> {
  // Expired ones too, which a rotation would bring back.
  const tokens = await tx.token.updateManyAndReturn({ where: { revokedAt: null }, data: { revokedAt } });
  await recordAll(
    tx,
    tokens.map(({ id, tenantId, serverId, name }) => ({
      type: 'token.revoked',
      tenantId,
      serverId: serverId ?? undefined,
      tokenId: id,
      name,
    })),
  );
  await endConnections(tx, { actor: principal, where: {}, reason: REASON });
  await tx.installation.updateMany({ data: { adminTokenDigest: null } });
}

/** `deps.db` is the restore's own transaction. */
export async function resumeAfterRestore(deps: SigningDeps, restore: Restore): Promise<Resumed> {
  const { unscoped: tx } = deps.db;
  const resumed = {
    logs: await recordBreaks(deps, restore),
    tokens: await tx.token.count({ where: { revokedAt: null } }),
    connections: await tx.connection.count(),
  };
  // The nodes that these tell of are gone.
  await tx.nodeReport.deleteMany();
  await endShortLived(tx);
  if (restore.tokens === 'revoked') await revokeTokens(tx, new Date(deps.now()));
  return resumed;
}
