import { argon2, randomBytes, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import { unavailable } from '@fusegate/platform';
import type { Person } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import pLimit from 'p-limit';
import * as z from 'zod';
import { INSTALLATION, recordAccountChange, recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { clearAttempts, countAttempt, sourceOf } from './attempts.ts';
import { findKnownBrowser } from './known-browser.ts';

/** OWASP's first choice for Argon2id. A stored hash names its cost, so that this can rise. */
const COST = { memory: 19_456, passes: 2 };
export const MIN_PASSWORD_CHARS = 12;
export const MAX_WAITING_HASHES = 100;
/** Hashes run on Node's four pool threads. Strangers' sign-ins must leave some for the rest of the process. */
const inTurn = pLimit(2);

export const emailSchema = z
  .string()
  .trim()
  .toLowerCase()
  .max(254)
  .pipe(z.email({ pattern: z.regexes.html5Email, error: 'must be an e-mail address' }));
export const typedPasswordSchema = z.string().max(256, 'must be at most 256 characters');
export const newPasswordSchema = typedPasswordSchema.min(
  MIN_PASSWORD_CHARS,
  `must be at least ${MIN_PASSWORD_CHARS} characters`,
);

async function derive(password: string, nonce: Buffer, cost: typeof COST): Promise<Buffer> {
  if (inTurn.pendingCount >= MAX_WAITING_HASHES) throw unavailable('Too many people are signing in.');
  // Keyboards spell the same accented letter in different ways.
  const message = password.normalize('NFKC');
  return inTurn(() => promisify(argon2)('argon2id', { message, nonce, parallelism: 1, tagLength: 32, ...cost }));
}

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  const hash = await derive(password, salt, COST);
  return ['argon2id', COST.memory, COST.passes, salt.toString('hex'), hash.toString('hex')].join('$');
}

/** Takes as long without a stored hash, so that its speed tells nobody which accounts exist. */
async function matches(password: string, stored: string | null | undefined): Promise<boolean> {
  if (!stored) return hashPassword(password).then(() => false);
  const [, memory, passes, salt = '', hash = ''] = stored.split('$');
  const derived = await derive(password, Buffer.from(salt, 'hex'), { memory: Number(memory), passes: Number(passes) });
  return timingSafeEqual(derived, Buffer.from(hash, 'hex'));
}

export async function recordFailure(
  { db }: Deps,
  request: FastifyRequest,
  { person, step }: { person: Person | null; step: 'password' | 'totp' },
): Promise<void> {
  const actor = { kind: 'anonymous' } as const;
  const event = { type: 'person.sign_in_failed', step, address: request.ip };
  await db.unscoped.$transaction((tx) =>
    person
      ? recordAccountChange(tx, actor, { ...event, personId: person.id })
      : recordChange(tx, { actor, tenantId: INSTALLATION }, event),
  );
}

/** One address runs out of tries long before the account does, and a known browser shares none with strangers. */
export async function checkPassword(
  deps: Deps,
  request: FastifyRequest,
  { email, password }: { email: string; password: string },
): Promise<Person> {
  const person = await deps.db.unscoped.person.findUnique({ where: { login: email } });
  const browser = person && findKnownBrowser(deps, request, person);
  const source = browser ?? sourceOf(request);
  await countAttempt(deps, `password from ${source}`, 300);
  await countAttempt(deps, `password of ${email} from ${source}`, 10);
  await countAttempt(deps, `password of ${email} from ${browser ? 'known browsers' : 'elsewhere'}`, 100);
  if (!(await matches(password, person?.passwordHash)) || !person || person.disabled) {
    await recordFailure(deps, request, { person, step: 'password' });
    throw new Fault('forbidden', 'The e-mail address or password is wrong.');
  }
  await clearAttempts(deps, `password of ${email} from ${source}`);
  return person;
}
