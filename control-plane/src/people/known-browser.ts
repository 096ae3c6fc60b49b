// A browser in which an account's password has worked gets tries of its own, so that strangers who use up the
// account's do not lock its owner out. The cookie proves nothing else, and ends with that password.
import { randomUUID } from 'node:crypto';
import type { Person } from '@fusegate/prisma';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Deps } from '../deps.ts';
import { readSealedCookie, setSealedCookie } from './cookies.ts';

const YEAR_SECONDS = 365 * 86_400;

function cookieOf({ passwordHash }: Person): { purpose: string; boundTo: string } {
  return { purpose: 'known', boundTo: String(passwordHash) };
}

export function markBrowser(deps: Deps, reply: FastifyReply, person: Person): void {
  setSealedCookie(deps, reply, { ...cookieOf(person), value: randomUUID(), maxAge: YEAR_SECONDS });
}

/** The browser's id, if it is known for this person. */
export function findKnownBrowser(deps: Deps, request: FastifyRequest, person: Person): string | undefined {
  return readSealedCookie(deps, request, cookieOf(person));
}
