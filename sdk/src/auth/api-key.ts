// What connectors import as `@mcpfusion/api-key`.
import { defineMiddleware, type Derivation } from '../middleware/middleware.ts';
import { ToolError } from '../response/tool-error.ts';
import type { BaseContext } from '../tool/context.ts';
import { bearerToken, gatewayPrincipal } from './caller.ts';
import { sha256 } from './sha256.ts';

/** Whose key it was. It never holds the key. */
export interface ApiKeyOwner {
  id: string;
}

type Keys = readonly (string | undefined)[] | Record<string, string | undefined>;

/** The options of {@link requireApiKey}. A key passes if any of the first three takes it. */
export interface ApiKeyOptions {
  /** The keys, by their owner's id or as a list. Give a function to read them from credentials. */
  keys?: Keys | (() => Keys);
  /** Like `keys`, but each is a key's SHA-256 in hex. */
  hashedKeys?: Keys;
  /** Looks a key up, and gives its owner or nothing. */
  validator?: (key: string) => ApiKeyOwner | null | undefined | Promise<ApiKeyOwner | null | undefined>;
  /** `X-API-Key`, or else the bearer token of `Authorization`, unless set. */
  extractKey?: (ctx: BaseContext) => string | undefined;
}

/** An unset or blank entry is left out, so that it can never match. */
function entriesOf(keys: Keys): [id: string, key: string][] {
  if (typeof keys !== 'object') throw new TypeError('requireApiKey() takes its keys as a list or an object.');
  return Object.entries(keys).flatMap(([id, key]) => (key?.trim() ? [[id, key.trim()]] : []));
}

function readKey(ctx: BaseContext): string | undefined {
  return ctx.headers['x-api-key'] || bearerToken(ctx);
}

/** Refuses a call without a known key, and adds its owner as `ctx.apiKey`. On the platform, the gateway's principal will do. */
export function requireApiKey(options: ApiKeyOptions): Derivation<BaseContext, { apiKey: ApiKeyOwner }> {
  if (!options.keys && !options.hashedKeys && !options.validator) {
    throw new TypeError('requireApiKey() takes "keys", "hashedKeys" or "validator".');
  }
  const { keys = [], hashedKeys = [], validator, extractKey = readKey } = options;
  const hashed = new Map(entriesOf(hashedKeys).map(([id, digest]) => [digest.toLowerCase(), id]));
  if ([...hashed.keys()].some((digest) => !/^[\da-f]{64}$/.test(digest))) {
    throw new TypeError('Each of "hashedKeys" must be a SHA-256 in hex.');
  }
  const digests = new Map<string, string>();

  /** Compares digests, so that the time it takes says nothing of a key. */
  async function findOwner(key: string): Promise<ApiKeyOwner | null | undefined> {
    const digest = await sha256(key);
    for (const [id, known] of entriesOf(typeof keys === 'function' ? keys() : keys)) {
      if (!digests.has(known)) digests.set(known, await sha256(known));
      if (digests.get(known) === digest) return { id };
    }
    const id = hashed.get(digest);
    return id === undefined ? await validator?.(key) : { id };
  }

  return defineMiddleware('requireApiKey', async (ctx: BaseContext) => {
    const principal = gatewayPrincipal(ctx);
    if (principal) return { apiKey: { id: principal.id } };
    const key = extractKey(ctx)?.trim();
    const owner = key ? await findOwner(key) : undefined;
    // An answer such as `{ valid: false }` names no owner, and must not pass for one.
    if (typeof owner?.id === 'string') return { apiKey: owner };
    throw new ToolError('UNAUTHORIZED', key ? 'This API key is not valid.' : 'This tool needs an API key.').suggest(
      'Ask the user to configure a valid key. The same call will fail again.',
    );
  });
}
