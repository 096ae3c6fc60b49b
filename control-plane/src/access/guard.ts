// Runs before any body is read, and again after. A route states what it `needs`, and the id in its path decides the
// tenant; a route that states nothing cannot be added. Handlers get ids from here, never from the request.
import type { Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import * as z from 'zod';
import type { Deps } from '../deps.ts';
import type { SignedIn } from '../people/sessions.ts';
import { identify, type Actor, type Caller } from './actor.ts';
import { listMemberships, readStanding } from './membership.ts';
import { requireRole } from './roles.ts';

/**
 * `deployer` is a deploy token of the server in the path, or a developer. `person` is anyone signed in, and `browser`
 * leaves out the clients that they have let act for them.
 */
type Need = 'nothing' | 'any-token' | 'person' | 'browser' | 'operator' | 'deployer' | Role;

declare module 'fastify' {
  interface FastifyContextConfig {
    needs?: Need;
  }
}

export interface TenantScope {
  actor: Actor;
  tenantId: string;
}

export interface ServerScope extends TenantScope {
  serverId: string;
}

interface Place {
  tenantId: string;
  serverId?: string;
}

const granted = new WeakMap<FastifyRequest, { caller: Caller; actor: Actor | undefined; place: Place | undefined }>();
const pathSchema = z.object({ tenantId: z.uuid(), serverId: z.uuid(), tokenId: z.uuid() }).partial();

export function notFound(what: string): Fault {
  return new Fault('not_found', `No such ${what}. List them to find its id.`);
}

/** Finds whose the thing in the path is. */
async function locate({ db }: Deps, params: unknown): Promise<{ what: string; place: Place | null } | undefined> {
  const ids = pathSchema.safeParse(params).data;
  if (!ids) throw new Fault('not_found', 'Ids are UUIDs, and the one in this path is not.');
  if (ids.serverId) {
    const row = await db.unscoped.server.findUnique({
      where: { id: ids.serverId },
      select: { id: true, tenantId: true },
    });
    return { what: 'server', place: row && { tenantId: row.tenantId, serverId: row.id } };
  }
  if (ids.tokenId) {
    const place = await db.unscoped.token.findUnique({ where: { id: ids.tokenId }, select: { tenantId: true } });
    return { what: 'token', place };
  }
  if (ids.tenantId) {
    const row = await db.unscoped.tenant.findUnique({ where: { id: ids.tenantId }, select: { id: true } });
    return { what: 'tenant', place: row && { tenantId: row.id } };
  }
  return undefined;
}

/** Nothing when the caller has no power there. */
async function actIn({ db, now }: Deps, caller: Caller, tenantId: string | undefined): Promise<Actor | undefined> {
  if (caller.kind === 'operator') return caller;
  if (caller.kind !== 'person') return !tenantId || tenantId === caller.tenantId ? caller : undefined;
  const { id, name, operator } = caller.person;
  if (operator) return { kind: 'operator', person: { id, name } };
  const standing = tenantId && (await db.asTenant(tenantId, (tx) => readStanding(tx, tenantId, caller)));
  if (!standing) return undefined;
  if (standing.acceptedUntilMs <= now()) {
    const how = standing.providerId ? ', with its single sign-on' : '';
    throw new Fault('unauthenticated', `This tenant asks you to sign in again${how}.`);
  }
  return { kind: 'member', id, name, tenantId, role: standing.role, suspended: standing.suspended };
}

function requireNeed(
  need: Exclude<Need, 'nothing'>,
  { caller, actor, place }: { caller: Caller; actor: Actor | undefined; place: Place | undefined },
): void {
  if (need === 'any-token') return;
  if (need === 'person' || need === 'browser') {
    if (caller.kind === 'person' && (need === 'person' || caller.sessionDigest)) return;
    throw new Fault('forbidden', 'This is for a person who has signed in, not for a token.');
  }
  if (actor?.kind === 'operator') return;
  if (!actor || need === 'operator') throw new Fault('forbidden', 'Only the operator may do this.');
  if (need !== 'deployer') return requireRole(actor, need);
  if (actor.kind !== 'deploy') return requireRole(actor, 'developer');
  if (actor.serverId !== place?.serverId) throw new Fault('forbidden', 'This deploy token belongs to another server.');
}

export function guardRoutes(app: FastifyInstance, deps: Deps): void {
  app.addHook('onRoute', ({ config, url }) => {
    if (!config?.needs) throw new Error(`${url} does not say what it needs`);
  });
  async function admit(request: FastifyRequest): Promise<void> {
    const { needs = 'operator' } = request.routeOptions.config;
    if (needs === 'nothing') return;
    const caller = await identify(deps, request);
    const found = await locate(deps, request.params);
    const place = found?.place ?? undefined;
    const actor = await actIn(deps, caller, place?.tenantId);
    // Another tenant's thing looks exactly like a missing one.
    if (found && !(place && actor)) throw notFound(found.what);
    requireNeed(needs, { caller, actor, place });
    // A suspended tenant can still read its log and revoke a leaked token.
    if (actor && actor.kind !== 'operator' && actor.suspended && !['GET', 'DELETE'].includes(request.method)) {
      throw new Fault('forbidden', 'This tenant is suspended. Ask the operator to lift the suspension.');
    }
    granted.set(request, { caller, actor, place });
  }
  app.addHook('onRequest', admit);
  // A sender can hold its body back for a minute, and lose its role meanwhile.
  app.addHook('preValidation', async (request) => {
    if (request.method !== 'GET') await admit(request);
  });
}

export function actorOf(request: FastifyRequest): Actor {
  const actor = granted.get(request)?.actor;
  if (!actor) throw new Fault('forbidden', 'This needs a token.');
  return actor;
}

/** Nothing when the caller is a token. */
export function signInOf(request: FastifyRequest): SignedIn | undefined {
  const caller = granted.get(request)?.caller;
  return caller?.kind === 'person' ? caller : undefined;
}

/** The tenants that the caller may read. Nothing stands for all of them. */
export async function visibleTenantIds(deps: Deps, request: FastifyRequest): Promise<string[] | undefined> {
  const actor = granted.get(request)?.actor;
  if (actor) {
    requireRole(actor, 'viewer');
    return actor.kind === 'operator' ? undefined : [actor.tenantId];
  }
  const memberships = await listMemberships(deps, personOf(request));
  return memberships.filter(({ role, accepted }) => accepted && role !== 'user').map(({ tenantId }) => tenantId);
}

export function personOf(request: FastifyRequest): SignedIn {
  const signedIn = signInOf(request);
  if (!signedIn) throw new Error('this route does not need a person');
  return signedIn;
}

export function tenantScopeOf(request: FastifyRequest): TenantScope {
  const tenantId = granted.get(request)?.place?.tenantId;
  if (!tenantId) throw new Error('this route has no tenant in its path');
  return { actor: actorOf(request), tenantId };
}

export function serverScopeOf(request: FastifyRequest): ServerScope {
  const serverId = granted.get(request)?.place?.serverId;
  if (!serverId) throw new Error('this route has no server in its path');
  return { ...tenantScopeOf(request), serverId };
}
