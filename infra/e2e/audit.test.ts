import { afterAll, describe, expect, test } from 'vitest';
import { writeFile, mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withTools } from './bundles.ts';
import { runCli } from './cli.ts';
import { bodyOf, send } from './http.ts';
import { freePort } from './loopback.ts';
import { startStack } from './stack.ts';

const OWN_LOG = '/audit/logs/00000000-0000-0000-0000-000000000000';
const stack = await startStack();
const folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-audit-'));
afterAll(() => Promise.all([stack.close(), folder.remove()]));

const code = withTools(
  `f.query('fine').handle(() => 'fine')`,
  `f.query('broken').handle(() => { throw new Error('no'); })`,
  `f.mutation('refund').withString('order', 'Order').withString('note', 'Note').handle(() => 'done')`,
  `f.query('reach').withString('url', 'URL').handle((input) => fetch(input.url).then(() => 'reached', () => 'refused'))`,
);
const shared = await stack.deploy(code);

const get = async (path, query = {}) => bodyOf(await stack.api('GET', `${path}?${new URLSearchParams(query)}`));
const find = async ({ tenantId }, query) => (await get(`/tenants/${tenantId}/audit/events`, query)).items;
const call = (server, name, args) => server.rpc('tools/call', { name, arguments: args });
const cli = (...args) =>
  runCli(['audit', ...args], {
    cwd: folder.path,
    env: { MCPFUSION_URL: stack.url, MCPFUSION_API_TOKEN: stack.operatorToken },
  });
const save = (name, text) => writeFile(join(folder.path, name), text);
const saveKey = async (query = '') =>
  save('key.pem', (await send('GET', `${stack.url}/api/v1/audit/key${query}`)).text);
const mint = async (tenantId, role) =>
  bodyOf(await stack.api('POST', `/tenants/${tenantId}/tokens`, { name: role, role }));

test('a search finds the call that was just answered, by each filter, in its own tenant only', async () => {
  const callId = (await call(shared, 'broken')).headers.get('fusegate-call-id');
  await call(shared, 'fine');
  const { id: serverId, tokenId } = shared;
  const filters = {
    callId,
    serverId,
    tool: 'broken',
    principalId: tokenId,
    tokenId,
    address: '127.0.0.1',
    outcome: 'tool_error',
  };
  expect(await find(shared, filters)).toMatchObject([{ type: 'tool.call', callId }]);
  for (const name of Object.keys(filters)) {
    expect(await find(shared, { ...filters, [name]: crypto.randomUUID() })).toEqual([]);
  }
  expect((await find(shared, { tokenId })).map(({ type }) => type)).toEqual([
    'tool.call',
    'tool.call',
    'token.created',
  ]);
  expect(await find({ tenantId: await stack.createTenant() }, { callId })).toEqual([]);

  const log = `/tenants/${shared.tenantId}/audit`;
  for (const query of ['since=yesterday', 'since=2027-02-01&until=2027-01-01', 'principal=x', 'cursor=x']) {
    expect((await stack.api('GET', `${log}/events?${query}`)).status).toBe(400);
  }
  const viewer = { token: (await mint(shared.tenantId, 'viewer')).token };
  expect((await stack.api('GET', `${log}/events`, undefined, viewer)).status).toBe(200);
  expect((await stack.api('PATCH', log, { retentionDays: 30 }, viewer)).status).toBe(403);
  expect((await stack.api('GET', `${OWN_LOG}/events`, undefined, viewer)).status).toBe(403);
});

test('the CLI searches, exports and verifies, across a rotation of the key', async () => {
  const tenant = ['--tenant-id', shared.tenantId];
  await call(shared, 'fine');
  const found = await cli('search', ...tenant, '--since', '1h', '--limit', '1');
  expect(found.stdout).toMatch(/^SEQ .*\n\d+ .* tool\.call +agent +fine +ok .*\nFor older events, add --cursor \d+\n$/);

  await saveKey();
  await save('kept.json', JSON.stringify(await get(`/tenants/${shared.tenantId}/audit/checkpoint`), null, 2));
  bodyOf(await stack.api('POST', '/audit/keys'));
  await call(shared, 'fine');
  await save('log.ndjson', (await cli('export', ...tenant)).stdout);
  const verify = () => cli('verify', 'log.ndjson', '--key', 'key.pem', '--checkpoint', 'kept.json');
  expect(await verify()).toMatchObject({ code: 1, stderr: expect.stringContaining('signed with another key') });
  await saveKey('?all=true');
  expect(await verify()).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Verified \d+ records.*Witnessed/s) });
}, 60_000);

test('hostile names stay text in the log, in every export and in the usage', async () => {
  const server = await stack.createServer();
  const names = [
    'nul\0',
    'a\nb\r\nc\u2028d\u0085',
    'lone\ud800',
    '=cmd|calc',
    '\t@SUM(1)',
    'x;+1,"q"',
    '","callId":"x',
    '\u001b[2J',
  ];
  for (const name of names) await call(server, name);
  await call(server, 'long'.repeat(30));

  const log = `/tenants/${server.tenantId}/audit`;
  const { text } = await stack.api('GET', `${log}/export`);
  expect(text).not.toMatch(/[^\P{Cc}\n]|[\u2028\ufffd]/u);
  const calls = (await stack.events(server.tenantId)).filter(({ type }) => type === 'tool.call');
  expect(calls.slice(0, -1)).toMatchObject(names.map((tool) => ({ tool, outcome: 'unknown_tool', refused: true })));
  expect(await find(server, { tool: names[1] })).toMatchObject([{ tool: names[1] }]);
  await Promise.all([save('hostile.ndjson', text), saveKey()]);
  expect((await cli('verify', 'hostile.ndjson', '--key', 'key.pem')).code).toBe(0);

  const csv = (await cli('search', '--tenant-id', server.tenantId, '--type', 'tool.call', '--format', 'csv')).stdout;
  const rows = csv.trimEnd().split('\r\n').slice(2).reverse();
  expect(rows.map((row) => /"unknown_tool","[\w-]+",(.*),,"token"/.exec(row)[1])).toEqual([
    String.raw`"nul\u0000"`,
    String.raw`"a\u000ab\u000d\u000ac\u2028d\u0085"`,
    String.raw`"lone\ud800"`,
    `"'=cmd|calc"`,
    String.raw`"\u0009@SUM(1)"`,
    `"x;'+1,""q"""`,
    `""",""callId"":""x"`,
    String.raw`"\u001b[2J"`,
  ]);
  expect((await get(`/tenants/${server.tenantId}/usage`)).tools).toMatchObject([{ name: null, refusals: 9 }]);
}, 60_000);

describe('what is recorded', () => {
  test('only the arguments that an admin names, and never what DLP finds', async () => {
    const policy = { auditedArguments: [{ tools: ['ref*'], fields: ['order', 'absent', 'constructor'] }] };
    async function recorded(order) {
      const { headers } = await call(shared, 'refund', { order, note: 'private' });
      return (await find(shared, { callId: headers.get('fusegate-call-id') })).map((event) => event.arguments);
    }
    expect(await recorded('A-1')).toEqual([undefined, undefined]);
    bodyOf(await stack.api('PUT', `/servers/${shared.id}/policy`, policy));
    expect(await recorded('A-1')).toEqual([{ order: 'A-1' }, { order: 'A-1' }]);
    expect((await recorded(shared.token))[0]).toEqual({ order: '[withheld: a token]' });
    expect((await recorded('x'.repeat(5000)))[0]).toEqual({ order: '[omitted: 5002 bytes]' });
    const dlp = [{ detector: 'email', action: 'block' }];
    bodyOf(await stack.api('PUT', `/servers/${shared.id}/policy`, { ...policy, dlp }));
    expect(await recorded('ada@example.com')).toEqual([{ order: '[withheld: DLP]' }]);
    expect((await recorded('A-2'))[0]).toEqual({ order: 'A-2' });
  });

  test('a request that the egress guard refuses, under its call, without its path', async () => {
    const host = `127.0.0.1:${await freePort()}`;
    const { headers } = await call(shared, 'reach', { url: `http://${host}/a-private-path` });
    const refused = () => find(shared, { type: 'egress.refused' });
    await expect
      .poll(refused)
      .toMatchObject([{ serverId: shared.id, host, method: 'GET', callId: headers.get('fusegate-call-id') }]);
    expect(JSON.stringify(await refused())).not.toContain('a-private-path');
  });

  test("what the operator does in a tenant, in the operator's chain too", async () => {
    const tenantId = await stack.createTenant('initech');
    const { token } = await mint(tenantId, 'owner');
    bodyOf(await stack.api('PATCH', `/tenants/${tenantId}/audit`, { retentionDays: 30 }, { token }));
    const own = (await get(`${OWN_LOG}/events`)).items.filter(({ inTenantId }) => inTenantId === tenantId);
    expect(own.map(({ type }) => type)).toEqual(['token.created', 'tenant.created']);
    expect((await find({ tenantId }))[0]).toMatchObject({
      type: 'audit.retention_updated',
      changes: { retentionDays: 30 },
    });
  });
});

test('usage counts calls, errors and refusals; deleting a server and its tenant leaves the log', async () => {
  const server = await stack.deploy(code, { secrets: { KEY: 'a-secret-value' } });
  const { tenantId, id: serverId } = server;
  const idle = await stack.createServer(tenantId);
  for (const name of ['fine', 'fine', 'fine', 'broken', 'nothing']) await call(server, name);
  const usage = (query) => get(`/tenants/${tenantId}/usage`, query);
  const total = { calls: 5, errors: 1, refusals: 1 };
  await expect
    .poll(() => usage(), { timeout: 20_000 })
    .toMatchObject({
      total,
      servers: [{ serverId, serverName: 'test', ...total }],
      tools: [
        { name: 'fine', calls: 3 },
        { name: null, refusals: 1 },
        { name: 'broken', errors: 1 },
      ],
      principals: [{ id: server.tokenId, name: 'agent', ...total }],
    });
  for (const [range, steps] of Object.entries({ '1h': 60, '24h': 24, '90d': 90 })) {
    const { series } = await usage({ range, serverId, tool: 'fine' });
    expect([series.length, series.reduce((sum, { calls }) => sum + calls, 0)]).toEqual([steps, 3]);
  }
  expect((await usage({ serverId: idle.id })).total).toMatchObject({ calls: 0, p50Ms: null });
  const health = await get(`/tenants/${tenantId}/usage/health`, { serverIds: [serverId, idle.id, shared.id].join() });
  expect(health.items).toMatchObject([{ ...total, status: 'degraded' }, { status: 'idle' }, { calls: 0 }]);

  const developer = { token: (await mint(tenantId, 'developer')).token };
  expect((await stack.api('DELETE', `/servers/${serverId}`, undefined, developer)).status).toBe(403);
  expect((await stack.api('DELETE', `/servers/${serverId}`)).status).toBe(204);
  expect([401, 404]).toContain((await call(server, 'fine')).status);
  expect((await idle.rpc('tools/list')).status).toBe(200);
  expect(await find(server, { serverId, type: 'tool.call' })).toHaveLength(5);

  const owner = { token: (await mint(tenantId, 'owner')).token };
  expect((await stack.api('DELETE', `/tenants/${tenantId}`, undefined, owner)).status).toBe(403);
  expect((await stack.api('DELETE', `/tenants/${tenantId}`)).status).toBe(204);
  expect([401, 404]).toContain((await idle.rpc('tools/list')).status);
  expect((await stack.api('GET', `/tenants/${tenantId}/audit/export`)).status).toBe(404);
  expect((await call(shared, 'fine')).status).toBe(200);
  expect((await get('/audit/logs')).items).toContainEqual(
    expect.objectContaining({ id: tenantId, deletedName: 'acme' }),
  );
  const { stdout } = await cli('export', '--operator', '--tenant-id', tenantId);
  expect(stdout).toMatch(/"server\.deleted".*"tenant\.deleted"/s);
  await Promise.all([save('deleted.ndjson', stdout), saveKey()]);
  expect((await cli('verify', 'deleted.ndjson', '--key', 'key.pem')).code).toBe(0);
}, 60_000);
