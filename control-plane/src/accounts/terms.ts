// Makes a provider's whole terms out of what an admin gave and what can be discovered.
import { readProvider, type ProviderTerms } from '@fusegate/platform/accounts';
import { endpointOf, loadTenantPolicy } from '@fusegate/platform/egress';
import { canonicalJson, Fault } from '@fusegate/sdk/contracts';
import type { ServerScope } from '../access/guard.ts';
import type { Deps } from '../deps.ts';
import { pageUrl } from '../pages/urls.ts';
import type { ProviderBody } from './api/shapes.ts';
import { discoverProvider, discoverResource, registerClient } from './discovery.ts';

const DISCOVERY_LIMITS = { maxResponseBytes: 256 * 1024, timeoutMs: 10_000 };

/**
 * Each server has its own. At a shared one, a provider could send its visitor on to another, and be handed the code
 * that comes back (RFC 9700, section 4.4).
 */
export function redirectUriOf(deps: Deps, serverId: string): string {
  return pageUrl(deps, `accounts/callback/${serverId}`);
}

function refuse(message: string): Fault {
  return new Fault('bad_request', message);
}

async function readUse(
  { db }: Deps,
  { tenantId, serverId }: ServerScope,
  body: ProviderBody,
): Promise<ProviderTerms['use']> {
  const { credential, hosts, header } = body;
  const { kind, remote } = await db.asTenant(tenantId, async (tx) => ({
    ...(await tx.server.findUniqueOrThrow({ where: { id: serverId } })),
    remote: await tx.remote.findUnique({ where: { serverId } }),
  }));
  if (kind === 'virtual') throw refuse('A virtual server uses the accounts of its members. Set the provider there.');
  if (remote) {
    if (!credential && !hosts && !header) return { kind: 'remote', url: remote.url };
    throw refuse("A remote server's token goes only to its own URL. Leave out credential, hosts and header.");
  }
  if (!credential) throw refuse("credential: is needed, to say which of the connector's credentials an account fills");
  if (!hosts) throw refuse('hosts: is needed, to say where the token may go');
  return {
    kind: 'hosted',
    credential,
    hosts: [...new Set(hosts)].sort(),
    header: header?.toLowerCase() ?? 'authorization',
  };
}

/** Basic is the default of the specification, but providers disagree on how its parts are escaped. */
function chooseAuthentication(offered: string[] | undefined): ProviderTerms['clientAuthentication'] {
  return !offered || offered.includes('client_secret_post') ? 'post' : 'basic';
}

async function findTerms({ db }: Deps, { tenantId, serverId }: ServerScope): Promise<ProviderTerms | null> {
  const row = await db.asTenant(tenantId, (tx) => tx.accountProvider.findUnique({ where: { serverId } }));
  return row && readProvider(row).terms;
}

export function areSameTerms(one: unknown, other: ProviderTerms): boolean {
  return canonicalJson(one) === canonicalJson(other);
}

/** `secret` is undefined where none was given and none was issued. */
export async function settleTerms(
  deps: Deps,
  scope: ServerScope,
  body: ProviderBody,
): Promise<{ terms: ProviderTerms; secret: string | null | undefined }> {
  const use = await readUse(deps, scope, body);
  const policy = await loadTenantPolicy(deps.db, scope.tenantId);
  const fetch = deps.egress.fetchFor(policy, DISCOVERY_LIMITS);
  const remoteUrl = use.kind === 'remote' ? use.url : undefined;
  if (body.clientSecret && !body.clientId) throw refuse('clientId: is needed with a secret');
  if (!body.authorizationUrl !== !body.tokenUrl) throw refuse('Give both authorizationUrl and tokenUrl, or neither.');

  const named = remoteUrl && !body.issuer && !body.tokenUrl ? await discoverResource(fetch, remoteUrl) : undefined;
  // Or the remote server could name a token endpoint of its own, and be sent that client's secret and people's codes.
  if (named && body.clientId) {
    throw refuse(
      `issuer: is needed with a clientId, to say whose client it is. The remote server names ${named.issuer}`,
    );
  }
  const issuer = body.issuer ?? named?.issuer;
  const found = issuer && !body.tokenUrl ? await discoverProvider(fetch, issuer) : undefined;
  const authorizationUrl = body.authorizationUrl ?? found?.authorization_endpoint;
  const tokenUrl = body.tokenUrl ?? found?.token_endpoint;
  const revocationUrl = body.revocationUrl ?? found?.revocation_endpoint;
  if (!authorizationUrl || !tokenUrl) throw refuse('Give an issuer, or authorizationUrl and tokenUrl.');
  // Only a browser goes to the first, so it need not be in our reach. It is held to the same rule on `http:`.
  const dialled = [authorizationUrl.startsWith('https:') ? [] : authorizationUrl, tokenUrl, revocationUrl ?? []].flat();
  for (const url of dialled) {
    await deps.egress
      .check(policy, endpointOf(new URL(url)))
      .catch((error: Error) => Promise.reject(refuse(error.message)));
  }

  const rest = {
    issuer: found?.issuer ?? issuer,
    namesIssuer: found?.authorization_response_iss_parameter_supported ?? false,
    isDiscovered: found !== undefined,
    authorizationUrl,
    tokenUrl,
    revocationUrl,
    scopes: [...new Set(body.scopes ?? named?.scopes)],
    resource: body.resource === null ? undefined : (body.resource ?? named?.resource ?? remoteUrl),
    parameters: body.parameters ?? {},
    use,
  };
  const termsWith = (clientId: string, usual: ProviderTerms['clientAuthentication']): ProviderTerms => ({
    ...rest,
    clientId,
    clientAuthentication: body.clientAuthentication ?? usual,
  });
  const offered = found?.token_endpoint_auth_methods_supported;
  if (body.clientId)
    return { terms: termsWith(body.clientId, chooseAuthentication(offered)), secret: body.clientSecret };

  // A new client would disconnect everyone, so the same request sent again registers none.
  const current = await findTerms(deps, scope);
  if (current && areSameTerms(current, termsWith(current.clientId, current.clientAuthentication))) {
    return { terms: current, secret: undefined };
  }
  const client = await registerClient(fetch, found, redirectUriOf(deps, scope.serverId));
  const { client_id: clientId, client_secret: secret = null, token_endpoint_auth_method: way } = client;
  return { terms: termsWith(clientId, chooseAuthentication(way ? [way] : offered)), secret };
}
