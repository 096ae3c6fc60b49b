// The requests of the OAuth device flow (RFC 8628), made by oauth4webapi.
import * as oauth from 'oauth4webapi';
import { isRecord } from '../values.ts';
import { parseEndpoint } from './endpoint.ts';

const TIMEOUT_MS = 10_000;

/** An authorization server, and this connector's registration with it. */
export interface OAuthProvider {
  issuer: string;
  clientId: string | (() => string);
  /** Only for a provider that demands one. */
  clientSecret?: string | (() => string);
  scopes?: string[];
  /** Found through the issuer's metadata unless both are set. */
  deviceAuthorizationEndpoint?: string;
  tokenEndpoint?: string;
}

export interface Tokens {
  accessToken: string;
  refreshToken: string | undefined;
  expiresAt: number;
}

/** Tokens, or the OAuth error code that came in their place. */
export type Grant = Tokens | { error: string };

function valueOf(setting: string | (() => string)): string {
  return typeof setting === 'function' ? setting() : setting;
}

function requestOptions(endpoint: string | undefined): oauth.HttpRequestOptions<string, unknown> {
  if (!endpoint) throw new Error('The OAuth provider does not offer the device flow.');
  return {
    signal: AbortSignal.timeout(TIMEOUT_MS),
    [oauth.allowInsecureRequests]: parseEndpoint(endpoint).protocol === 'http:',
  };
}

async function discover(issuer: string): Promise<oauth.AuthorizationServer> {
  const url = new URL(issuer);
  let response = await oauth.discoveryRequest(url, requestOptions(issuer));
  if (response.status === 404)
    response = await oauth.discoveryRequest(url, { ...requestOptions(issuer), algorithm: 'oauth2' });
  return await oauth.processDiscoveryResponse(url, response);
}

export class DeviceClient {
  private readonly provider: OAuthProvider;
  private server: oauth.AuthorizationServer | undefined;

  constructor(provider: OAuthProvider) {
    const { issuer, deviceAuthorizationEndpoint, tokenEndpoint } = provider;
    for (const address of [issuer, deviceAuthorizationEndpoint ?? issuer, tokenEndpoint ?? issuer])
      parseEndpoint(address);
    this.provider = provider;
    if (deviceAuthorizationEndpoint && tokenEndpoint) {
      this.server = {
        issuer,
        device_authorization_endpoint: deviceAuthorizationEndpoint,
        token_endpoint: tokenEndpoint,
      };
    }
  }

  async begin(): Promise<oauth.DeviceAuthorizationResponse> {
    const [server, client, proof] = await this.parties();
    const { scopes = [] } = this.provider;
    const parameters = scopes.length > 0 ? [['scope', scopes.join(' ')]] : [];
    const options = requestOptions(server.device_authorization_endpoint);
    const response = await oauth.deviceAuthorizationRequest(server, client, proof, parameters, options);
    return await oauth.processDeviceAuthorizationResponse(server, client, response);
  }

  poll(deviceCode: string): Promise<Grant> {
    return this.exchange(oauth.deviceCodeGrantRequest, deviceCode);
  }

  refresh(refreshToken: string): Promise<Grant> {
    return this.exchange(oauth.refreshTokenGrantRequest, refreshToken);
  }

  private async exchange(request: typeof oauth.deviceCodeGrantRequest, grant: string): Promise<Grant> {
    const [server, client, proof] = await this.parties();
    const response = await request(server, client, proof, grant, requestOptions(server.token_endpoint));
    const body: unknown = await response.json().catch(() => undefined);
    if (response.status >= 500 || response.status === 429 || !isRecord(body)) {
      throw new Error(`The OAuth provider's token endpoint answered HTTP ${response.status}.`);
    }
    // GitHub sends its errors with status 200.
    if (typeof body.error === 'string') return { error: body.error };
    // Nothing here relies on an ID token, so none is judged.
    const answer = Response.json({ ...body, id_token: undefined }, { status: response.status });
    const tokens = await oauth.processGenericTokenEndpointResponse(server, client, answer);
    const expiresAt = Date.now() + (tokens.expires_in ?? Infinity) * 1000;
    return { accessToken: tokens.access_token, refreshToken: tokens.refresh_token, expiresAt };
  }

  private async parties(): Promise<[oauth.AuthorizationServer, oauth.Client, oauth.ClientAuth]> {
    const { issuer, clientId, clientSecret } = this.provider;
    this.server ??= await discover(issuer);
    const proof = clientSecret === undefined ? oauth.None() : oauth.ClientSecretPost(valueOf(clientSecret));
    return [this.server, { client_id: valueOf(clientId) }, proof];
  }
}
