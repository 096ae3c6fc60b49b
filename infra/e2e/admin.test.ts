import { hash, verify } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { BILLING, toUpload, withTools } from './bundles.ts';
import { send } from './http.ts';
import { startStack } from './stack.ts';

const stack = await startStack();
afterAll(() => stack.close());
const server = await stack.deploy(BILLING);
const stranger = await stack.createServer();
const mint = async (path, body) => (await stack.api('POST', `${path}/tokens`, { name: 'test', ...body })).body;
const apiToken = async (tenantId, role) => (await mint(`/tenants/${tenantId}`, { role })).token;

test("a missing, wrong, revoked, expired or deploy token is refused, and so is another server's", async () => {
  const at = `/servers/${server.id}`;
  const revoked = await mint(at, { kind: 'agent' });
  const expiring = await mint(at, { kind: 'agent', expiresAt: new Date(Date.now() + 3000).toISOString() });
  const sibling = await stack.createServer(server.tenantId);
  const statusOf = async (token) => (await server.rpc('tools/list', {}, { token })).status;
  expect(await statusOf(revoked.token)).toBe(200);
  await stack.api('DELETE', `/tokens/${revoked.id}`);

  for (const token of [
    '',
    `fg_agent_${'0'.repeat(64)}`,
    revoked.token,
    server.deployToken,
    sibling.token,
    stranger.token,
    stack.operatorToken,
  ]) {
    expect(await statusOf(token)).toBe(401);
  }
  await expect.poll(() => statusOf(expiring.token), { timeout: 20_000, interval: 500 }).toBe(401);
});

test('a token works in the URL only if it was made for that, and is never logged', async () => {
  const { token } = await mint(`/servers/${server.id}`, { kind: 'agent', inUrl: true });
  const ping = (each) =>
    send('POST', `${stack.url}/t/${each}/mcp`, { body: { jsonrpc: '2.0', id: 1, method: 'ping' } });
  expect((await ping(token)).status).toBe(200);
  expect((await ping(server.token)).status).toBe(401);
  expect(stack.node.output()).not.toContain(token);
});

test('a bundle that throws at boot gets 422 with the reason, while the last one keeps serving', async () => {
  const { status, body } = await server.upload({ script: 'throw new Error("no such table")' });
  expect({ status, ...body }).toMatchObject({ status: 422, message: expect.stringContaining('no such table') });
  expect((await server.call('billing.list_invoices')).content[0].text).toContain('INV-1');
});

test.each([
  ['a false hash', { hash: '0'.repeat(64) }, 422],
  ['a false size', { raw_size: 1 }, 422],
  ['no gzip', { bundle: btoa('plain') }, 422],
  ['a false source map', { source_map: btoa('plain') }, 422],
  ['a gzip bomb', { bundle: gzipSync(Buffer.alloc(50_000_000)).toString('base64') }, 413],
])('an upload with %s is refused', async (_name, change, status) => {
  const body = { ...toUpload('1 + 1'), ...change };
  expect(
    (await send('POST', `${stack.url}/servers/${server.id}/deploy`, { token: server.deployToken, body })).status,
  ).toBe(status);
});

test('an unchanged bundle is restored, and a rollback serves the earlier one at once', async () => {
  const saying = (text) => withTools(`f.query('say').handle(() => '${text}')`);
  const own = await stack.deploy(saying('one'));
  expect((await own.upload(saying('one'))).body.status).toBe('restored');
  expect((await own.upload(saying('two'))).body.status).toBe('deployed');
  const { items } = (await stack.api('GET', `/servers/${own.id}/deployments`)).body;
  expect(items.map(({ active }) => active)).toEqual([true, false]);
  await stack.api('POST', `/servers/${own.id}/rollback`, { deploymentId: items[1].id });
  expect((await own.call('say')).content[0].text).toBe('one');
  expect((await stack.api('POST', `/servers/${server.id}/rollback`, { deploymentId: items[0].id })).status).toBe(404);
});

test("a viewer only reads, nobody grants more than they hold, and another tenant's things do not exist", async () => {
  const as = (token) => async (method, path, body) => (await stack.api(method, path, body, { token })).status;
  const [viewer, admin, outsider] = [
    as(await apiToken(server.tenantId, 'viewer')),
    as(await apiToken(server.tenantId, 'admin')),
    as(await apiToken(stranger.tenantId, 'owner')),
  ];
  const tenant = `/tenants/${server.tenantId}`;
  expect(await viewer('GET', `/servers/${server.id}`)).toBe(200);
  expect(await viewer('POST', `${tenant}/servers`, { name: 'x' })).toBe(403);
  expect(await admin('POST', `${tenant}/tokens`, { name: 'x', role: 'owner' })).toBe(403);
  expect(await admin('PATCH', tenant, { maxServers: 99 })).toBe(403);
  expect(await outsider('GET', `/servers/${server.id}`)).toBe(404);
  expect(await outsider('DELETE', `/tokens/${server.tokenId}`)).toBe(404);
  expect(await outsider('GET', `${tenant}/audit/export`)).toBe(404);
  expect(await outsider('POST', `/tenants/${stranger.tenantId}/kill-switches`, { serverId: server.id })).toBe(404);
  expect(await as(server.token)('GET', `/servers/${server.id}`)).toBe(401);
});

test('lists are paged newest first, and a tenant has no more servers than it may', async () => {
  const at = `/tenants/${await stack.createTenant()}`;
  await stack.api('PATCH', at, { maxServers: 3 });
  const statuses = [];
  for (const name of 'abcd') statuses.push((await stack.api('POST', `${at}/servers`, { name })).status);
  expect(statuses).toEqual([201, 201, 201, 409]);
  const first = (await stack.api('GET', `${at}/servers?limit=2`)).body;
  const second = (await stack.api('GET', `${at}/servers?limit=2&cursor=${first.nextCursor}`)).body;
  expect([first, second]).toMatchObject([
    { items: [{ name: 'c' }, { name: 'b' }] },
    { items: [{ name: 'a' }], nextCursor: null },
  ]);
});

test('an export is a signed chain that holds each call, and no token, secret or argument', async () => {
  await stack.api('PUT', `/servers/${server.id}/secrets/KEY`, { value: 'a-secret-value' });
  const { headers } = await server.rpc('tools/call', { name: 'billing_void_invoice', arguments: { id: 'INV-2' } });
  const { text } = await stack.api('GET', `/tenants/${server.tenantId}/audit/export`);
  expect(text).not.toMatch(/a-secret-value|INV-2|fg_[a-z]+_/);

  const lines = text.trimEnd().split('\n');
  const checkpoint = lines.pop();
  const before = (line, field) => line.slice(0, line.lastIndexOf(`,"${field}":`));
  const head = lines.reduce((previous, line) => hash('sha256', previous + before(line, 'hash')), '0'.repeat(64));
  expect(JSON.parse(checkpoint)).toMatchObject({ size: lines.length, head });
  const key = (await send('GET', `${stack.url}/api/v1/audit/key`)).text;
  expect(
    verify(
      null,
      Buffer.from(before(checkpoint, 'signature')),
      key,
      Buffer.from(JSON.parse(checkpoint).signature, 'base64'),
    ),
  ).toBe(true);

  const events = lines
    .map((line) => JSON.parse(line))
    .filter(({ callId }) => callId === headers.get('fusegate-call-id'));
  const call = {
    tool: 'billing_void_invoice',
    verb: 'mutation',
    address: '127.0.0.1',
    principal: { id: server.tokenId },
  };
  expect(events).toMatchObject([
    { ...call, type: 'tool.started' },
    { ...call, type: 'tool.call', outcome: 'ok' },
  ]);
});

test('a shorter retention waits a week, and a longer one does not', async () => {
  const keepFor = async (retentionDays) =>
    (await stack.api('PATCH', `/tenants/${stranger.tenantId}/audit`, { retentionDays })).body;
  expect((await keepFor(500)).heldUntil).toBeNull();
  expect(Date.parse((await keepFor(7)).heldUntil) - Date.now()).toBeGreaterThan(6 * 86_400_000);
});

test('a body with a vast number of values is refused before each is examined', async () => {
  const patch = (count) => stack.api('PATCH', `/servers/${server.id}`, { egressHosts: Array(count).fill(0) });
  expect((await patch(9000)).status).toBe(400);
  expect((await patch(400_000)).status).toBe(413);
});
