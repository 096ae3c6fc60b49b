// Asks a provider, or a remote server, for what an admin left out. It is asked only when the provider is set, so a
// document that changes later sends no token anywhere new. What it says is outside data, held to the API's own rules.
import { reasonOf } from '@fusegate/platform/accounts';
import { Fault } from '@fusegate/sdk/contracts';
import {
  checkResourceAllowed,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
} from '@modelcontextprotocol/client';
import * as oidc from 'openid-client';
import * as z from 'zod';
import { clientTextSchema, endpointSchema, scopesSchema } from './api/shapes.ts';

const metadataSchema = z.object({
  issuer: z.string().max(1000),
  authorization_endpoint: endpointSchema,
  token_endpoint: endpointSchema,
  revocation_endpoint: endpointSchema.optional(),
  registration_endpoint: endpointSchema.optional(),
  token_endpoint_auth_methods_supported: z.array(z.string()).default(['client_secret_basic']),
  authorization_response_iss_parameter_supported: z.boolean().default(false),
});
const registrationSchema = z.object({
  client_id: clientTextSchema,
  client_secret: clientTextSchema.optional(),
  token_endpoint_auth_method: z.string().optional(),
});

export type Discovered = z.infer<typeof metadataSchema> & { algorithm: 'oidc' | 'oauth2' };

function optionsFor(fetch: typeof globalThis.fetch, algorithm: Discovered['algorithm']): oidc.DiscoveryRequestOptions {
  return {
    algorithm,
    // The library's own types for a request are narrower than those of `fetch`, and the same at run time.
    [oidc.customFetch]: (url, init) => fetch(url, init as RequestInit),
    // The egress guard decides where `http:` may go.
    execute: [oidc.allowInsecureRequests],
  };
}

export async function discoverProvider(fetch: typeof globalThis.fetch, issuer: string): Promise<Discovered> {
  // The library takes such a URL for the document itself, and then believes whatever issuer that names.
  if (issuer.includes('/.well-known/')) throw new Fault('bad_request', 'issuer: must not include /.well-known/');
  const read = async (algorithm: Discovered['algorithm']): Promise<Discovered> => {
    const found = await oidc.discovery(new URL(issuer), 'fusegate', undefined, undefined, optionsFor(fetch, algorithm));
    return { ...metadataSchema.parse(found.serverMetadata()), algorithm };
  };
  try {
    return await read('oauth2').catch(() => read('oidc'));
  } catch (error) {
    const advice = 'Check it, or give authorizationUrl and tokenUrl.';
    throw new Fault('bad_request', `issuer: its endpoints could not be discovered (${reasonOf(error)}). ${advice}`);
  }
}

/** RFC 9728, as MCP uses it. */
export async function discoverResource(
  fetch: typeof globalThis.fetch,
  url: string,
): Promise<{ issuer: string; resource: string; scopes: string[] }> {
  try {
    const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });
    const refusal = await fetch(url, { method: 'POST', headers, body, redirect: 'manual' });
    await refusal.body?.cancel();
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
    const metadata = await discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, fetch);
    // Or a server could have tokens that are meant for another sent to itself.
    if (!checkResourceAllowed({ requestedResource: url, configuredResource: metadata.resource })) {
      throw new Fault('bad_request', 'its metadata describes another resource');
    }
    return {
      issuer: endpointSchema.parse(metadata.authorization_servers?.[0]),
      resource: endpointSchema.parse(metadata.resource),
      scopes: scopesSchema.parse(scope?.match(/\S+/g) ?? metadata.scopes_supported ?? []),
    };
  } catch (error) {
    const advice = 'Give an issuer, or authorizationUrl and tokenUrl.';
    throw new Fault('bad_request', `The remote server did not name its provider (${reasonOf(error)}). ${advice}`);
  }
}

/** RFC 7591. */
export async function registerClient(
  fetch: typeof globalThis.fetch,
  provider: Discovered | undefined,
  redirectUri: string,
): Promise<z.infer<typeof registrationSchema>> {
  const advice = `Register ${redirectUri} there yourself, and give the client's id and secret.`;
  if (!provider?.registration_endpoint)
    throw new Fault('bad_request', `clientId: is needed for this provider. ${advice}`);
  const offered = provider.token_endpoint_auth_methods_supported;
  const client = {
    client_name: 'Fusegate',
    redirect_uris: [redirectUri],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method:
      ['client_secret_post', 'client_secret_basic'].find((way) => offered.includes(way)) ?? 'none',
  };
  try {
    const options = optionsFor(fetch, provider.algorithm);
    const made = await oidc.dynamicClientRegistration(new URL(provider.issuer), client, oidc.None(), options);
    return registrationSchema.parse(made.clientMetadata());
  } catch (error) {
    throw new Fault('bad_request', `clientId: the provider registered no client (${reasonOf(error)}). ${advice}`);
  }
}
