import { SERVER_INFO_META_KEY } from '@modelcontextprotocol/server';
import type { Server } from '../directory/servers.ts';
import type { Reply } from './errors.ts';
import type { McpRequest } from './parse.ts';

export function describeServer({ name, release }: Server): { name: string; version: string } {
  return release ? { name: release.manifest.name, version: release.manifest.version } : { name, version: '0.0.0' };
}

/** Serialises a result as the request's era wants it. */
export function replyWithResult({ id, era }: McpRequest, server: Server, result: object): Reply {
  const shaped =
    era === 'legacy'
      ? result
      : { ...result, resultType: 'complete', _meta: { [SERVER_INFO_META_KEY]: describeServer(server) } };
  return { status: 200, body: JSON.stringify({ jsonrpc: '2.0', id, result: shaped }) };
}
