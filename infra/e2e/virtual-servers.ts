import { bodyOf, send, type Answer } from './http.ts';
import type { Stack, TestServer } from './stack.ts';

export type VirtualServer = Pick<TestServer, 'id' | 'tenantId' | 'url' | 'token' | 'tokenId' | 'rpc' | 'call'> & {
  /** Of its listed tools. */
  names(): Promise<string[]>;
};

type Member = Pick<TestServer, 'id' | 'tenantId'>;

/** Each member by its prefix, alone or with its chosen tools. */
type Members = Record<string, Member | [Member, string[]]>;

export function toMembers(members: Members): object[] {
  return Object.entries(members).map(([prefix, given]) => {
    const [{ id: serverId }, tools] = Array.isArray(given) ? given : [given];
    return { serverId, prefix, tools };
  });
}

/** Its requests go to the node at `via`. */
export async function compose(
  stack: Stack,
  { tenantId, via = stack.url }: { tenantId: string; via?: string },
  members: Members,
): Promise<VirtualServer> {
  const body = { name: 'company', members: toMembers(members) };
  const { id } = bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, body));
  const agent = bodyOf(await stack.api('POST', `/servers/${id}/tokens`, { name: 'agent', kind: 'agent' }));
  const url = `${via}/mcp/${id}`;
  const rpc: VirtualServer['rpc'] = (method, params, options): Promise<Answer> =>
    send('POST', url, { token: agent.token, body: { jsonrpc: '2.0', id: 1, method, params }, ...options });
  return {
    id,
    tenantId,
    url,
    token: agent.token,
    tokenId: agent.id,
    rpc,
    async call(name, args, options) {
      const answer = await rpc('tools/call', { name, arguments: args }, options);
      if (!answer.body?.result) throw new Error(`HTTP ${answer.status}: ${answer.text}`);
      return answer.body.result;
    },
    names: async () => bodyOf(await rpc('tools/list')).result.tools.map(({ name }: { name: string }) => name),
  };
}
