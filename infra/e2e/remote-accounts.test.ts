import { expect, test } from 'vitest';
import { startAccountProvider } from './account-provider.ts';
import { addCaller } from './accounts-setup.ts';
import { bodyOf } from './http.ts';
import { startStack } from './stack.ts';
import { front, OPEN_LOOPBACK, startUpstream } from './upstreams.ts';

test("the resources that an admin's own account lists reach nobody else before approval", async () => {
  await using stack = await startStack({ env: OPEN_LOOPBACK });
  await using provider = await startAccountProvider(stack);
  await using upstream = await startUpstream((request, response, { id, method } = {}) => {
    const answer = (value: object) => response.setHeader('content-type', 'application/json').end(JSON.stringify(value));
    const url = `http://${request.headers.host}`;
    if (request.url === '/about')
      return answer({ resource: `${url}/mcp`, authorization_servers: [provider.issuer], scopes_supported: ['notes'] });
    if (!request.headers.authorization)
      return response.writeHead(401, { 'www-authenticate': `Bearer resource_metadata="${url}/about"` }).end();
    if (id === undefined || method === 'server/discover')
      return response.writeHead(method && id === undefined ? 202 : 405).end();
    const result = {
      protocolVersion: '2025-06-18',
      capabilities: { tools: {}, resources: {} },
      serverInfo: { name: 'drive', version: '1' },
      tools: [{ name: 'find', inputSchema: { type: 'object' } }],
      resources: [{ name: 'Redundancies', uri: 'drive://1' }],
      resourceTemplates: [],
    };
    return answer({ jsonrpc: '2.0', id, result });
  });
  const remote = await front(stack, upstream);
  bodyOf(await remote.api('PUT', '/account-provider', { name: 'Drive' }));
  const admin = await addCaller(stack, remote, { role: 'admin' });
  const { connectUrl } = bodyOf(await admin.api('GET', `/servers/${remote.id}/account-provider`));
  await provider.connect(admin, connectUrl, 'root');

  await expect.poll(async () => (await remote.rpc('tools/list')).text, { timeout: 20_000 }).toContain('find');
  expect((await remote.rpc('resources/list')).text).not.toContain('Redundancies');
  bodyOf(await remote.api('POST', `/holds/${bodyOf(await remote.api('GET', '/hold')).hold.id}/approve`));
  await expect.poll(async () => (await remote.rpc('resources/list')).text).toContain('Redundancies');
});
