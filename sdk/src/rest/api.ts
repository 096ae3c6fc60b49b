import { ToolError } from '../response/tool-error.ts';
import { optionalCredential, requireCredential } from '../server/credentials.ts';
import { channelOf } from '../tool/context.ts';
import type { ApiOperation } from './operation.ts';
import { adviseAfterFailure, readReply } from './reply.ts';
import { buildRequest, refuseTenantKeys, type ApiRequest } from './request.ts';
import { foldName, isSecret, type SecretNames } from './secret-names.ts';
import { signIn, type ApiScheme } from './security.ts';
import type { CallContext } from './tenant.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/** An HTTP API that a connector fronts. */
export interface ApiOptions extends SecretNames {
  /** The credential `API_BASE_URL` replaces it, path included. */
  baseUrl?: string;
  schemes?: Record<string, ApiScheme>;
  /** The field that holds `ctx.tenantId`. The agent can neither send nor see it. */
  tenantField?: string;
}

/** See {@link defineApi}. */
export interface Api {
  /** A handler that sends the operation's request. An error status becomes an error that says how to recover. */
  handler(operation: ApiOperation): (input: object, ctx: CallContext) => Promise<unknown>;
}

function findBaseUrl(stated: string | undefined): string {
  const url = (optionalCredential('API_BASE_URL') ?? stated ?? requireCredential('API_BASE_URL')).trim();
  if (/^https?:\/\/[^/?#][^?#]*$/i.test(url)) return url.endsWith('/') ? url.slice(0, -1) : url;
  throw new ToolError('BAD_SETTING', 'API_BASE_URL must begin with http:// or https://, and have no query.').suggest(
    "Ask this server's owner to correct it. Calling again will not help until then.",
  );
}

/** `fetch` by itself would carry an API key in a header of the API's own naming to another origin. */
async function send(baseUrl: string, request: ApiRequest, signal: AbortSignal): Promise<Response> {
  let { method, body } = request;
  let url = baseUrl + request.path;
  for (let hops = 0; ; hops++) {
    const response = await fetch(url, { method, headers: request.headers, body, signal, redirect: 'manual' });
    const location = REDIRECTS.includes(response.status) && response.headers.get('location');
    if (!location) return response;
    await response.body?.cancel();
    const next = new URL(location, url);
    // After a 301 or 302, a change that was never made would be followed by a GET that looks like its success.
    const ambiguous = response.status < 303 && method !== 'GET' && method !== 'HEAD';
    if (ambiguous || hops === MAX_REDIRECTS || next.origin !== new URL(url).origin) {
      throw new ToolError('REDIRECTED', `The API answered ${response.status}, pointing to ${next.origin}.`).suggest(
        "That was not followed. Tell the user: this server's API_BASE_URL may be out of date.",
      );
    }
    url = next.href;
    if (response.status === 303) [method, body] = ['GET', undefined];
  }
}

/** Describes an HTTP API, whose operations then serve as handlers. Connectors generated from OpenAPI are built on it. */
export function defineApi({ baseUrl, schemes = {}, tenantField, ...names }: ApiOptions): Api {
  const isHidden = (name: string): boolean =>
    isSecret(name, names) || (!!tenantField && foldName(name) === foldName(tenantField));

  function findScheme(name: string): ApiScheme {
    const scheme = Object.hasOwn(schemes, name) ? schemes[name] : undefined;
    if (!scheme) throw new TypeError(`The API has no security scheme "${name}".`);
    return scheme;
  }

  return {
    handler(operation) {
      const alternatives = (operation.security ?? []).map((set) => set.map(findScheme));
      return async (input, ctx) => {
        if (tenantField) refuseTenantKeys(input, tenantField);
        const base = findBaseUrl(operation.baseUrl ?? baseUrl);
        const proofs = signIn(alternatives);
        const request = buildRequest(operation, { input, ctx, proofs });
        try {
          return await readReply(await send(base, request, channelOf(ctx).signal), operation, { isHidden, proofs });
        } catch (error) {
          if (!(error instanceof TypeError)) throw error;
          // Only the host's own refusals are quoted. Other messages can hold the URL or a header, and so a credential.
          const reason = 'code' in error && /^[a-z_]+$/.test(String(error.code)) ? ` ${error.message}` : '';
          throw new ToolError('API_UNREACHABLE', `The request to the API failed.${reason}`).suggest(
            adviseAfterFailure(operation),
          );
        }
      };
    },
  };
}
