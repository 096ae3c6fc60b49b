import type { Person } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import { Secret, TOTP } from 'otpauth';
import * as z from 'zod';
import { INSTALLATION } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { clearAttempts, countAttempt } from './attempts.ts';
import { recordFailure } from './passwords.ts';

const DAY_MS = 86_400_000;

/** Apps show a code in two halves, and people copy the space. */
export const codeSchema = z
  .string()
  .max(20)
  .overwrite((code) => code.replaceAll(/[\s-]/g, ''))
  .regex(/^\d{6}$/, 'must be the six digits from your authenticator app');

function placeOf(person: Person): { tenantId: string; serverId: string; name: string } {
  return { tenantId: INSTALLATION, serverId: person.id, name: 'totp' };
}

export function createTotp(
  { keyring }: Deps,
  person: Person,
): { secret: string; uri: string; ciphertext: Uint8Array<ArrayBuffer> } {
  const totp = new TOTP({ issuer: 'Fusegate', label: person.email, secret: new Secret() });
  const secret = totp.secret.base32;
  return { secret, uri: totp.toString(), ciphertext: keyring.encrypt(placeOf(person), secret) };
}

function wrongCode(): Fault {
  return new Fault('forbidden', 'That code is wrong or already used. Enter the next one from your authenticator app.');
}

/** The time step that a code belongs to. It must be later than that of the last code accepted. */
export async function checkCode(deps: Deps, request: FastifyRequest, person: Person, token: string): Promise<number> {
  // Only someone with the password gets this far, so a new password starts a new count.
  const key = `code of ${person.id} after ${person.passwordHash}`;
  await countAttempt(deps, key, 5);
  await countAttempt(deps, `daily ${key}`, 20, DAY_MS);
  const timestamp = deps.now();
  const totp = person.totpSecret && new TOTP({ secret: deps.keyring.decrypt(placeOf(person), person.totpSecret) });
  const drift = totp?.validate({ token, timestamp, window: 1 }) ?? null;
  const step = drift === null ? 0 : TOTP.counter({ timestamp }) + drift;
  if (step <= (person.totpStep ?? 0)) {
    await recordFailure(deps, request, { person, step: 'totp' });
    throw wrongCode();
  }
  await clearAttempts(deps, key);
  await clearAttempts(deps, `daily ${key}`);
  return step;
}

/** Of two requests with the same code, one passes. */
export async function spendCode(deps: Deps, request: FastifyRequest, person: Person, token: string): Promise<void> {
  const totpStep = await checkCode(deps, request, person, token);
  const where = { id: person.id, totpStep: { lt: totpStep } };
  const { count } = await deps.db.unscoped.person.updateMany({ where, data: { totpStep } });
  if (count === 0) throw wrongCode();
}
