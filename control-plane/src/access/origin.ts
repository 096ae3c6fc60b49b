import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyRequest } from 'fastify';
import type { Deps } from '../deps.ts';

/** A browser sends our cookie with requests that sibling sites and other ports start, so SameSite is not enough. */
export function requireOwnOrigin({ publicUrl }: Deps, { method, headers }: FastifyRequest): void {
  if (method === 'GET' || method === 'HEAD' || headers.origin === new URL(publicUrl).origin) return;
  throw new Fault('forbidden', `This request did not come from ${publicUrl}. Open that address and try again.`);
}
