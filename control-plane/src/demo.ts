import { hash } from 'node:crypto';
import type { Actor } from './access/actor.ts';
import { createServer } from './api/servers.ts';
import { createTenant } from './api/tenants.ts';
import { createToken } from './api/tokens.ts';
import { deploy } from './deploy/deploy.ts';
import type { Deps } from './deps.ts';

export interface Demo {
  tenantId: string;
  serverId: string;
  url: string;
  tokens: { agent: string; deploy: string; owner: string };
}

/** A tenant with `script` deployed and one token of each kind, made as the operator would make them. */
export async function createDemo(deps: Deps, script: string): Promise<Demo> {
  const actor: Actor = { kind: 'operator' };
  const { id: tenantId } = await createTenant(deps, actor, 'demo');
  const { id: serverId, url } = await createServer(deps, { actor, tenantId }, 'billing');
  const scope = { actor, tenantId, serverId };
  await deploy(deps, scope, { script, hash: hash('sha256', script) });
  const agent = await createToken(deps, scope, { name: 'demo agent', kind: 'agent' });
  const deployer = await createToken(deps, scope, { name: 'demo deploy', kind: 'deploy' });
  const owner = await createToken(deps, { actor, tenantId }, { name: 'demo owner', kind: 'api', role: 'owner' });
  return { tenantId, serverId, url, tokens: { agent: agent.token, deploy: deployer.token, owner: owner.token } };
}
