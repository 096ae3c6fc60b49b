import type { ClientMetadata } from 'oidc-provider';
import { CLI_CLIENT_ID } from './audience.ts';

const MAX_METADATA_CHARS = 8192;
const GRANT_TYPES = ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'];
/** Schemes that a browser handles or that open a site in one, beyond those that the library refuses. */
const BROWSER_SCHEMES =
  /^(ftp|wss?|filesystem|view-source|intent|web\+.+|.+-https?|googlechromes?|(chrome|microsoft-edge|firefox|brave)(-.+)?):$/;

export const CLI_CLIENT: ClientMetadata = {
  client_id: CLI_CLIENT_ID,
  client_name: 'mcpfusion',
  token_endpoint_auth_method: 'none',
  grant_types: GRANT_TYPES,
  redirect_uris: ['http://127.0.0.1/callback'],
};

/** Fits what a client says of itself, by registration or in its document, to this server. Gives a reason to refuse it. */
export function adaptClient(metadata: ClientMetadata): string | undefined {
  if (JSON.stringify(metadata).length > MAX_METADATA_CHARS)
    return `client metadata is over ${MAX_METADATA_CHARS} characters`;
  const uris = Array.isArray(metadata.redirect_uris) ? metadata.redirect_uris : [];
  if (uris.some((uri) => BROWSER_SCHEMES.test(URL.parse(uri)?.protocol ?? ''))) {
    return "redirect_uris must use https, a loopback address or an app's own scheme";
  }
  // Few clients say that they are native. As such they get app schemes and any loopback port, and no other `http:`.
  metadata.application_type = 'native';
  // A document serves every server that its client meets, so it may name what this one lacks.
  metadata.scope = undefined;
  metadata.id_token_signed_response_alg = undefined;
  if (Array.isArray(metadata.grant_types))
    metadata.grant_types = metadata.grant_types.filter((type) => GRANT_TYPES.includes(type));
  return undefined;
}

/** Control and formatting characters could make a name read as another on the consent page. */
export function nameOfClient({ clientName }: { clientName?: string | undefined }): string {
  return clientName?.replaceAll(/\p{C}/gu, '').trim().slice(0, 80).toWellFormed() || 'An unnamed app';
}
