import * as z from 'zod';
import type { Deps } from '../deps.ts';

/** The one scope there is. What a token may do is decided by access lists and roles, not by its client. */
export const SCOPE = 'mcp';
/** The client that `mcpfusion` signs in as. Only it may ask for the admin API. */
export const CLI_CLIENT_ID = 'mcpfusion';

/** What a resource indicator names: one server, or with a null id the admin API. Nothing if it is neither. */
export function readAudience({ publicUrl }: Deps, resource: unknown): { serverId: string | null } | undefined {
  const url = typeof resource === 'string' ? URL.parse(resource)?.href.replace(/\/$/, '') : undefined;
  if (url === new URL(`${publicUrl}/api/v1`).href) return { serverId: null };
  const prefix = new URL(`${publicUrl}/mcp/`).href;
  const serverId = url?.startsWith(prefix) ? z.uuid().safeParse(url.slice(prefix.length)).data : undefined;
  return serverId ? { serverId: serverId.toLowerCase() } : undefined;
}
