import type { FastifyInstance } from 'fastify';
import type { Deps } from '../deps.ts';

const EVERY_MS = 10 * 60_000;
/** So long is a client told that its token has expired, rather than taken for a guesser. */
const KEEP_MS = 24 * 3_600_000;

async function sweep({ db, now }: Deps): Promise<void> {
  const expired = { expiresAt: { lt: new Date(now()) } };
  const longExpired = { expiresAt: { lt: new Date(now() - KEEP_MS) } };
  await db.unscoped.attempts.deleteMany({ where: expired });
  await db.unscoped.session.deleteMany({ where: expired });
  await db.unscoped.link.deleteMany({ where: expired });
  await db.unscoped.oauthRecord.deleteMany({ where: { OR: [longExpired, { ...expired, connectionId: null }] } });
  await db.unscoped.connection.deleteMany({ where: longExpired });
}

/** Only frees space: every read checks expiry for itself. */
export function sweepWhileOpen(app: FastifyInstance, deps: Deps): void {
  const failed = (err: unknown): void => deps.log.warn({ err }, 'could not delete expired sign-in records');
  const timer = setInterval(() => void sweep(deps).catch(failed), EVERY_MS).unref();
  app.addHook('onClose', async () => clearInterval(timer));
}
