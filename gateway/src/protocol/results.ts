import { SERVER_INFO_META_KEY } from '@modelcontextprotocol/server';
import type { Server } from '../directory/servers.ts';
import type { Reply } from './errors.ts';
import type { McpRequest } from './parse.ts';

/** What a principal sees depends on its grants, and a deploy can change it at any moment. */
const CACHE_HINTS = { ttlMs: 0, cacheScope: 'private' };
const CACHEABLE = /\/list$|^server\/discover$|^resources\/read$/;

export function describeServer({ name, release }: Server): { name: string; version: string } {
  return release ? { name: release.manifest.name, version: release.manifest.version } : { name, version: '0.0.0' };
}

/** The fields that the request's era adds to a result. */
function eraFields({ era, method }: McpRequest, server: Server, resultType = 'complete'): object | undefined {
  if (era === 'legacy') return undefined;
  const hints = resultType === 'complete' && CACHEABLE.test(method) ? CACHE_HINTS : undefined;
  return { resultType, ...hints, _meta: { [SERVER_INFO_META_KEY]: describeServer(server) } };
}

/** `fields` is the result's JSON without its braces, and is not empty. */
export function replyWithFields(request: McpRequest, server: Server, fields: string): Reply {
  const added = eraFields(request, server);
  const rest = added ? `,${JSON.stringify(added).slice(1)}` : '}';
  return { status: 200, body: `{"jsonrpc":"2.0","id":${JSON.stringify(request.id)},"result":{${fields}${rest}}` };
}

/** Written in one piece, since joining pieces would copy a large result once more. */
export function replyWithResult(request: McpRequest, server: Server, fields: object, resultType?: string): Reply {
  const added = eraFields(request, server, resultType);
  const result = added ? Object.assign({}, fields, added) : fields;
  return { status: 200, body: JSON.stringify({ jsonrpc: '2.0', id: request.id, result }) };
}
