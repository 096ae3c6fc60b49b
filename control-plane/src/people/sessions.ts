// A session's cookie holds a random token, of which only the digest is stored.
import { digestToken, mintToken } from '@fusegate/platform';
import type { Person, Session, Tx } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { lockPerson } from '../access/membership.ts';
import { asAuthor, recordAccountChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { describeCookie } from './cookies.ts';
import { markBrowser } from './known-browser.ts';

const SESSION_MS = 7 * 24 * 3_600_000;
const AWAIT_CODE_MS = 10 * 60_000;

/** How and when someone proved who they are. A password has no provider. */
export interface SignIn {
  providerId: string | null;
  signedInAt: Date;
}

export interface SignedIn extends SignIn {
  person: Person;
  /** Absent when an OAuth client acts for the person. */
  sessionDigest?: string;
}

function digestOfCookie(deps: Deps, request: FastifyRequest): string | undefined {
  const token = request.cookies[describeCookie(deps, 'session').name];
  return token ? digestToken(token) : undefined;
}

export async function findSession(
  deps: Deps,
  request: FastifyRequest,
  { awaitsCode }: { awaitsCode: boolean },
): Promise<(Session & { person: Person }) | null> {
  const digest = digestOfCookie(deps, request);
  if (!digest) return null;
  return deps.db.unscoped.session.findUnique({
    where: { digest, awaitsCode, expiresAt: { gt: new Date(deps.now()) }, person: { disabled: false } },
    include: { person: true },
  });
}

export async function findSignedIn(deps: Deps, request: FastifyRequest): Promise<SignedIn | undefined> {
  const session = await findSession(deps, request, { awaitsCode: false });
  if (!session) return undefined;
  const { person, providerId, signedInAt, digest } = session;
  return { person, providerId, signedInAt, sessionDigest: digest };
}

/** For what would outlive the session: being signed out everywhere then comes wholly before it, or ends it too. */
export async function holdSession(unscoped: Tx, { person, sessionDigest: digest }: SignedIn): Promise<void> {
  await lockPerson(unscoped, person.id);
  if (digest && (await unscoped.session.count({ where: { digest } })) > 0) return;
  throw new Fault('forbidden', 'You have been signed out. Sign in and start again.');
}

interface NewSession extends Partial<SignIn> {
  person: Person;
  awaitsCode?: boolean;
}

/** Replaces whatever session the browser had. */
export async function startSession(deps: Deps, reply: FastifyReply, session: NewSession): Promise<void> {
  const { person, providerId = null, awaitsCode = false, signedInAt = new Date(deps.now()) } = session;
  const { request } = reply;
  const token = mintToken('session');
  const expires = new Date(deps.now() + (awaitsCode ? AWAIT_CODE_MS : SESSION_MS));
  const previous = digestOfCookie(deps, request);
  await deps.db.unscoped.$transaction(async (tx) => {
    // The proof was checked against the account as it was. A reset since then must not miss this session.
    await lockPerson(tx, person.id);
    const { id, passwordHash } = person;
    if ((await tx.person.count({ where: { id, passwordHash, disabled: false } })) === 0) {
      throw new Fault('conflict', 'This account has just changed. Sign in again.');
    }
    if (previous) await tx.session.deleteMany({ where: { digest: previous } });
    await tx.session.create({
      data: { digest: digestToken(token), personId: person.id, providerId, awaitsCode, signedInAt, expiresAt: expires },
    });
    if (awaitsCode) return;
    const method = providerId ? 'sso' : person.totpStep === null ? 'password' : 'password+totp';
    const event = { type: 'person.signed_in', personId: person.id, method, providerId, address: request.ip };
    await recordAccountChange(tx, asAuthor(person), event);
  });
  const { name, options } = describeCookie(deps, 'session');
  reply.setCookie(name, token, { ...options, expires });
  if (!providerId && !awaitsCode) markBrowser(deps, reply, person);
}

export async function endSession(deps: Deps, reply: FastifyReply): Promise<void> {
  const signedIn = await findSignedIn(deps, reply.request);
  if (signedIn) {
    const { person, sessionDigest } = signedIn;
    await deps.db.unscoped.$transaction(async (tx) => {
      await tx.session.deleteMany({ where: { personId: person.id, digest: sessionDigest } });
      await recordAccountChange(tx, asAuthor(person), { type: 'person.signed_out', personId: person.id });
    });
  }
  const { name, options } = describeCookie(deps, 'session');
  reply.clearCookie(name, options);
}
