// Runs before any body is read. A route states what it `needs`, and the id in its path decides the tenant; a route
// that states nothing cannot be added. Handlers get ids from here, never from the request.
import type { Role } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import * as z from 'zod';
import type { Deps } from '../deps.ts';
import { identify, type Actor } from './actor.ts';
import { requireRole } from './roles.ts';

/** `deployer` is a deploy token of the server in the path, or a developer. */
type Need = 'nothing' | 'any-token' | 'operator' | 'deployer' | Role;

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

const granted = new WeakMap<FastifyRequest, { actor: Actor; place: Place | undefined }>();
const pathSchema = z.object({ tenantId: z.uuid(), serverId: z.uuid(), tokenId: z.uuid() }).partial();

export function notFound(what: string): Fault {
  return new Fault('not_found', `No such ${what}. List them to find its id.`);
}

/** Finds whose the thing in the path is. Another tenant's looks exactly like a missing one. */
async function locate({ db }: Deps, actor: Actor, params: unknown): Promise<Place | undefined> {
  const ids = pathSchema.safeParse(params).data;
  if (!ids) throw new Fault('not_found', 'Ids are UUIDs, and the one in this path is not.');
  const visible = (what: string, place: Place | null): Place => {
    if (!place || (actor.kind !== 'operator' && actor.tenantId !== place.tenantId)) throw notFound(what);
    return place;
  };
  if (ids.serverId) {
    const row = await db.unscoped.server.findUnique({
      where: { id: ids.serverId },
      select: { id: true, tenantId: true },
    });
    return visible('server', row && { tenantId: row.tenantId, serverId: row.id });
  }
  if (ids.tokenId) {
    return visible(
      'token',
      await db.unscoped.token.findUnique({ where: { id: ids.tokenId }, select: { tenantId: true } }),
    );
  }
  if (ids.tenantId) {
    const row = await db.unscoped.tenant.findUnique({ where: { id: ids.tenantId }, select: { id: true } });
    return visible('tenant', row && { tenantId: row.id });
  }
  return undefined;
}

function requireNeed(actor: Actor, need: Exclude<Need, 'nothing'>, place: Place | undefined): void {
  if (need === 'any-token' || actor.kind === 'operator') return;
  if (need === 'operator') throw new Fault('forbidden', 'Only the operator may do this.');
  if (need !== 'deployer') return requireRole(actor, need);
  if (actor.kind === 'api') return requireRole(actor, 'developer');
  if (actor.serverId !== place?.serverId) throw new Fault('forbidden', 'This deploy token belongs to another server.');
}

export function guardRoutes(app: FastifyInstance, deps: Deps): void {
  app.addHook('onRoute', ({ config, url }) => {
    if (!config?.needs) throw new Error(`${url} does not say what it needs`);
  });
  app.addHook('onRequest', async (request) => {
    const { needs = 'operator' } = request.routeOptions.config;
    if (needs === 'nothing') return;
    const actor = await identify(deps, request.headers.authorization);
    const place = await locate(deps, actor, request.params);
    requireNeed(actor, needs, place);
    // A suspended tenant can still read its log and revoke a leaked token.
    if (actor.kind !== 'operator' && actor.suspended && !['GET', 'DELETE'].includes(request.method)) {
      throw new Fault('forbidden', 'This tenant is suspended. Ask the operator to lift the suspension.');
    }
    granted.set(request, { actor, place });
  });
}

export function actorOf(request: FastifyRequest): Actor {
  const actor = granted.get(request)?.actor;
  if (!actor) throw new Error('this route is open to all, so it has no actor');
  return actor;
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
