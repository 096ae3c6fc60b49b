// Finds the request that stands for a call, or makes it. However many nodes are asked at once, a call has one.
import { randomUUIDv7 } from 'node:crypto';
import { argumentsPlace, recordCallApproval, type Keyring } from '@fusegate/platform';
import type { CallApproval, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Subject } from './subject.ts';

const MAX_WAITING_PER_PRINCIPAL = 20;
const MAX_WAITING_PER_TENANT = 500;

const addressSchema = z
  .string()
  .max(320)
  .includes('@')
  .regex(/^[^\p{Cc}\p{Cs}]*$/u);

export type Request = Omit<CallApproval, 'ciphertext'>;

interface Asking {
  keyring: Keyring;
  callId: string;
  nowMs: number;
}

/**
 * A denial stands until it expires, so that an agent which keeps trying does not keep asking. An approval that was
 * given back can meet a request made while it was out. A denial then comes first, and an approval next.
 */
function findStanding(tx: Tx, { tenantId, fingerprints }: Subject, nowMs: number): Promise<Request | null> {
  return tx.callApproval.findFirst({
    where: {
      tenantId,
      fingerprint: { in: fingerprints },
      status: { in: ['waiting', 'approved', 'denied'] },
      expiresAt: { gt: new Date(nowMs) },
    },
    orderBy: [{ status: 'desc' }, { id: 'asc' }],
    omit: { ciphertext: true },
  });
}

async function requireRoom(tx: Tx, { tenantId, principal }: Subject, nowMs: number): Promise<void> {
  const where = { tenantId, status: 'waiting', expiresAt: { gt: new Date(nowMs) } } as const;
  const refuse = (whose: string): Fault =>
    new Fault(
      'too_many_waiting_calls',
      `This call needs a person's approval, and ${whose} already wait for one. Nothing ran and nobody was asked. Tell the user, and call again once some are decided.`,
    );
  if ((await tx.callApproval.count({ where: { ...where, principalId: principal.id } })) >= MAX_WAITING_PER_PRINCIPAL)
    throw refuse(`${MAX_WAITING_PER_PRINCIPAL} calls of yours`);
  if ((await tx.callApproval.count({ where })) >= MAX_WAITING_PER_TENANT)
    throw refuse(`${MAX_WAITING_PER_TENANT} calls in this tenant`);
}

/** A token stands for the person who made it, directly or through other tokens. */
async function personBehind(tx: Tx, { kind, id }: Subject['principal']): Promise<string | null> {
  if (kind !== 'token') return kind === 'person' ? id : null;
  return (await tx.token.findUniqueOrThrow({ where: { id }, select: { makerId: true } })).makerId;
}

/** An access token often has no `email`: Entra ID puts the address in one of the next three, and Okta in `sub`. */
function addressesIn({ claims = {} }: Subject['principal']): string[] {
  return ['email', 'upn', 'preferred_username', 'unique_name', 'sub']
    .map((claim) => claims[claim])
    .filter((value) => addressSchema.safeParse(value).success)
    .map(String);
}

async function create(tx: Tx, subject: Subject, { keyring, callId, nowMs }: Asking): Promise<Request> {
  const { principal, terms, argumentsJson, fingerprints: _all, ...covered } = subject;
  const { kind, id, name, email } = principal;
  const keys = { ...covered, id: randomUUIDv7() };
  const hasWebhook = (await tx.callApprovalWebhook.count({ where: { tenantId: subject.tenantId } })) > 0;
  const request = await tx.callApproval.create({
    data: {
      ...keys,
      ...terms,
      principalId: id,
      caller: { kind, id, name, email, personId: await personBehind(tx, principal), addresses: addressesIn(principal) },
      ciphertext: keyring.encrypt(argumentsPlace(keys), argumentsJson),
      expiresAt: new Date(nowMs + terms.expiresAfterMs),
      notifyAt: hasWebhook ? new Date(nowMs) : null,
    },
    omit: { ciphertext: true },
  });
  const { deploymentId, expiresAt } = request;
  await recordCallApproval(tx, request, {
    step: 'requested',
    principal: { kind, id, name },
    callId,
    deploymentId,
    expiresAt,
  });
  return request;
}

export async function findOrRequest(
  tx: Tx,
  subject: Subject,
  asking: Asking,
): Promise<{ request: Request; isNew?: true }> {
  const { nowMs } = asking;
  const standing = await findStanding(tx, subject, nowMs);
  if (standing) return { request: standing };
  // The lock makes looking, counting and creating one step.
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtextextended(${`call approvals ${subject.tenantId}`}, 0))`;
  const madeMeanwhile = await findStanding(tx, subject, nowMs);
  if (madeMeanwhile) return { request: madeMeanwhile };
  await requireRoom(tx, subject, nowMs);
  return { request: await create(tx, subject, asking), isNew: true };
}
