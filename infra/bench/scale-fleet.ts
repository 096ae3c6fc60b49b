// Fills an installation through the control plane's own functions, the ones that its routes call, but in this process.
// The one short cut: the bundle is booted for its manifest once, not once for each server, and so leaves no snapshot.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { openDatabase, type Database } from '@fusegate/prisma';
import pLimit from 'p-limit';
import { createServer } from '../../control-plane/src/api/servers.ts';
import { createTenant } from '../../control-plane/src/api/tenants.ts';
import { createToken } from '../../control-plane/src/api/tokens.ts';
import { deploy } from '../../control-plane/src/deploy/deploy.ts';
import type { Deps } from '../../control-plane/src/deps.ts';
import { toScript, withTools } from '../e2e/bundles.ts';
import { bodyOf } from '../e2e/http.ts';
import type { Stack } from '../e2e/stack.ts';
import type { Callee } from './scale-client.ts';
import type { Job } from './wrk.ts';

export interface Deployed extends Callee {
  tenantId: string;
}

export interface Seeder extends AsyncDisposable {
  db: Database;
  addTenants(count: number): Promise<string[]>;
  /** Gives each a server through the API, with no short cut. All of a tenant's servers share its snapshot. */
  uploadTo(tenantIds: string[]): Promise<Deployed[]>;
  /** Gives each of these tenants so many more servers, each with a deployment and a token of its own. */
  addServers(tenantIds: string[], each: number): Promise<Deployed[]>;
}

const TOOLS = 10;
const actor = { kind: 'operator' } as const;

export const CALL: Job = {
  method: 'tools/call',
  params: { name: 'find_0', arguments: { customer: 'acme', limit: 5 } },
  expected: '5 orders of acme',
};

const CONNECTOR = withTools(
  ...Array.from(
    { length: TOOLS },
    (_, index) => `f.query('find_${index}')
      .describe('Finds the orders of one customer in region ${index}, newest first, with the total and status of each.')
      .withString('customer', 'The id of the customer, as it stands on an invoice')
      .withNumber('limit', 'The most orders to give')
      .handle(({ customer, limit }) => limit + ' orders of ' + customer)`,
  ),
);

export async function openSeeder(stack: Stack): Promise<Seeder> {
  const source = { url: stack.env.DATABASE_URL ?? '' };
  const db = await openDatabase({ distDir: join(import.meta.dirname, '../../dist'), source, onError: console.error });
  const script = await toScript(CONNECTOR);
  const bundle = { script, hash: hash('sha256', script) };
  const first = await stack.deploy({ script });
  const { manifest } = await db.unscoped.deployment.findFirstOrThrow({ where: { serverId: first.id } });
  bodyOf(await stack.api('DELETE', `/servers/${first.id}`));
  const used: Pick<Deps, 'db' | 'publicUrl' | 'now' | 'sandbox'> & { notices: Pick<Deps['notices'], 'announce'> } = {
    db,
    publicUrl: stack.url,
    now: Date.now,
    sandbox: { inspect: async () => JSON.parse(manifest) },
    // No node has heard of these servers yet.
    notices: { announce: async () => {} },
  };
  // These four functions use no other part, and would throw if they did.
  const deps = used as Deps;
  const limit = pLimit(4);

  async function addServer(tenantId: string): Promise<Deployed> {
    const { id: serverId, url } = await createServer(deps, { actor, tenantId }, 'orders');
    const scope = { actor, tenantId, serverId };
    await deploy(deps, scope, bundle);
    const { token } = await createToken(deps, scope, { name: 'agent', kind: 'agent' });
    return { url, token, tenantId };
  }

  return {
    db,
    [Symbol.asyncDispose]: () => db.close(),
    addTenants: (count) =>
      limit.map(Array.from({ length: count }), async () => (await createTenant(deps, actor, 'tenant')).id),
    uploadTo: (tenantIds) => pLimit(2).map(tenantIds, (tenantId) => stack.deploy({ script }, { tenantId })),
    addServers: (tenantIds, each) => limit.map(Array.from({ length: each }, () => tenantIds).flat(), addServer),
  };
}
