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

/** The fields that the request's era adds to a result, as JSON that can follow others. */
function eraFields({ era, method }: McpRequest, server: Server, resultType: string): string {
  if (era === 'legacy') return '';
  const hints = resultType === 'complete' && CACHEABLE.test(method) ? CACHE_HINTS : undefined;
  return JSON.stringify({ resultType, ...hints, _meta: { [SERVER_INFO_META_KEY]: describeServer(server) } }).slice(
    1,
    -1,
  );
}

/** `fields` is the result's JSON without its braces. */
export function replyWithFields(request: McpRequest, server: Server, fields: string, resultType = 'complete'): Reply {
  const added = eraFields(request, server, resultType);
  const result = fields && added ? `${fields},${added}` : fields || added;
  return { status: 200, body: `{"jsonrpc":"2.0","id":${JSON.stringify(request.id)},"result":{${result}}}` };
}

export function replyWithResult(request: McpRequest, server: Server, result: object, resultType?: string): Reply {
  return replyWithFields(request, server, JSON.stringify(result).slice(1, -1), resultType);
}
