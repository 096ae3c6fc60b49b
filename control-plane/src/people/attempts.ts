// Counts tries in the database, so that every node shares one count. A try is counted before it is judged: guesses
// sent all at once get no further than guesses sent in turn.
import { digestToken, networkOf } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import type { Deps } from '../deps.ts';

const WINDOW_MS = 15 * 60_000;

/** Refuses once `key` has been tried `limit` times in a window. Refused tries do not lengthen the wait. */
export async function countAttempt({ db, now }: Deps, key: string, limit: number, windowMs = WINDOW_MS): Promise<void> {
  const [start, end] = [new Date(now()), new Date(now() + windowMs)];
  const [row] = await db.unscoped.$queryRaw<{ count: number; expiresAt: Date }[]>`
    INSERT INTO attempts AS old (key, count, expires_at) VALUES (${digestToken(key)}, 1, ${end})
    ON CONFLICT (key) DO UPDATE SET
      count = CASE WHEN old.expires_at <= ${start} THEN 1 ELSE old.count + 1 END,
      expires_at = CASE WHEN old.expires_at <= ${start} THEN ${end} ELSE old.expires_at END
    RETURNING count, expires_at AS "expiresAt"`;
  if (row && row.count <= limit) return;
  const retryAfterMs = (row?.expiresAt ?? end).getTime() - now();
  const message = `Too many attempts. Try again in ${Math.ceil(retryAfterMs / 60_000)} min.`;
  throw new Fault('rate_limited', message, { retryAfterMs });
}

export async function clearAttempts({ db }: Deps, key: string): Promise<void> {
  await db.unscoped.attempts.deleteMany({ where: { key: digestToken(key) } });
}

export function sourceOf(request: FastifyRequest): string {
  return networkOf(request.ip);
}
