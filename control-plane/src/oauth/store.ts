// Where the OAuth library keeps its state, so that any node can serve any step. Ids are stored as digests and the
// rest is encrypted: a copy of the database holds no token, code or client secret.
import { digestToken } from '@fusegate/platform';
import type { OauthRecord, Tx } from '@fusegate/prisma';
import type { Adapter, AdapterPayload } from 'oidc-provider';
import { INSTALLATION } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { endConnections } from './connections.ts';

/** Anyone may make these records. Of each kind, only so many are kept that nobody has consented to. */
const OPEN_TO_STRANGERS = ['Client', 'Interaction', 'DeviceCode'];
export const MAX_UNUSED = 5000;
const UNUSED_CLIENT_SECONDS = 7 * 86_400;
const USED_CLIENT_MS = 365 * 86_400_000;

/** Keeps a registered client for a year from now. */
export async function keepClient({ now }: Deps, unscoped: Tx, clientId: string): Promise<void> {
  await unscoped.oauthRecord.updateMany({
    where: { model: 'Client', digest: digestToken(clientId) },
    data: { usedAt: new Date(now()), expiresAt: new Date(now() + USED_CLIENT_MS) },
  });
}

/** Dropping the oldest, rather than refusing the newest, means that a flood does not shut everyone else out. */
async function dropOldest({ db }: Deps, model: string): Promise<void> {
  await db.unscoped.$executeRaw`
    DELETE FROM oauth_records WHERE model = ${model} AND used_at IS NULL AND digest IN (
      SELECT digest FROM oauth_records WHERE model = ${model} AND used_at IS NULL
      ORDER BY expires_at DESC OFFSET ${MAX_UNUSED})`;
}

/** The library ends a grant when its client revokes a token, or when a code or refresh token comes a second time. */
async function endGrant({ db, notices }: Deps, id: string): Promise<void> {
  await db.unscoped.$transaction(async (tx) => {
    const connection = await tx.connection.findUnique({ where: { id } });
    if (!connection) return;
    const actor = { kind: 'client', id: connection.clientId, name: connection.clientName } as const;
    await endConnections(tx, { actor, where: { id }, reason: 'token_revoked_or_reused' });
  });
  await notices.announce(id);
}

export function createStore(deps: Deps, model: string, refuseGrant: (why: string) => Error): Adapter {
  const { keyring, now } = deps;
  const records = deps.db.unscoped.oauthRecord;
  const placeOf = (digest: string): Parameters<Deps['keyring']['encrypt']>[0] => ({
    tenantId: INSTALLATION,
    serverId: model,
    name: digest,
  });

  async function findOne(by: { digest: string } | { alias: string }): Promise<AdapterPayload | undefined> {
    const record: OauthRecord | null = await records.findFirst({
      where: { model, ...by, expiresAt: { gt: new Date(now()) } },
    });
    if (!record) return undefined;
    const payload: AdapterPayload = JSON.parse(keyring.decrypt(placeOf(record.digest), record.payload));
    return record.usedAt && model !== 'Client'
      ? { ...payload, consumed: Math.floor(Number(record.usedAt) / 1000) }
      : payload;
  }

  return {
    find: (id) => findOne({ digest: digestToken(id) }),
    findByUid: (uid) => findOne({ alias: digestToken(uid) }),
    findByUserCode: (code) => findOne({ alias: digestToken(code) }),

    async upsert(id, payload, expiresInSeconds = UNUSED_CLIENT_SECONDS) {
      // Who is signed in is for our own sessions to say. The library's would outlive a sign-out.
      if (model === 'Session' && payload.accountId) return;
      const digest = digestToken(id);
      const alias = payload.userCode ?? payload.uid;
      const fields = {
        payload: keyring.encrypt(placeOf(digest), JSON.stringify(payload)),
        connectionId: model === 'Grant' ? id : model === 'Interaction' ? undefined : payload.grantId,
        alias: alias && digestToken(alias),
        expiresAt: new Date(now() + expiresInSeconds * 1000),
      };
      // An assertion's id is stored to refuse its replay, so of two at once only one may succeed.
      if (model === 'ReplayDetection') {
        const { count } = await records.createMany({ data: { model, digest, ...fields }, skipDuplicates: true });
        if (count === 0) throw refuseGrant('the client assertion was already used');
        return;
      }
      try {
        await records.upsert({
          where: { model_digest: { model, digest } },
          create: { model, digest, ...fields },
          update: fields,
        });
      } catch (error) {
        const isOrphan = error instanceof Error && 'code' in error && error.code === 'P2003';
        throw isOrphan ? refuseGrant('the grant has just ended') : error;
      }
      if (OPEN_TO_STRANGERS.includes(model)) await dropOldest(deps, model);
    },

    /** The library checks and then spends. Of requests that race between the two, one wins here. */
    async consume(id) {
      const where = { model, digest: digestToken(id), usedAt: null };
      const { count } = await records.updateMany({ where, data: { usedAt: new Date(now()) } });
      if (count === 0) throw refuseGrant('already used');
    },

    async destroy(id) {
      if (model === 'Grant') return endGrant(deps, id);
      await records.deleteMany({ where: { model, digest: digestToken(id) } });
    },

    async revokeByGrantId(connectionId) {
      await records.deleteMany({ where: { model, connectionId } });
    },
  };
}
