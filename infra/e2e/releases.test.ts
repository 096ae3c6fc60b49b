import { afterAll, beforeAll, expect, test } from 'vitest';
import { toScript, toUpload, withTools } from './bundles.ts';
import { bodyOf, send } from './http.ts';
import { addPerson, type TestPerson } from './people.ts';
import { startStack, type Stack, type TestServer } from './stack.ts';

let stack: Stack;
let tenantId: string;
let alice: TestPerson;
let bob: TestPerson;
const scripts: Record<string, string> = {};

const query = (name: string, description = name) =>
  `f.query('${name}').describe('${description}').handle(async () => '${name}')`;

beforeAll(async () => {
  stack = await startStack();
  tenantId = await stack.createTenant();
  alice = await addPerson(stack, tenantId, 'admin');
  bob = await addPerson(stack, tenantId, 'developer');
  const connectors = {
    a: [query('a')],
    b: [query('b')],
    ab: [query('a', 'reworded'), query('b')],
    mixed: [
      query('notes.read'),
      `f.mutation('notes.wipe').describe('Wipes').handle(async (_input, ctx) => ctx.principal.kind)`,
    ],
  };
  for (const [name, tools] of Object.entries(connectors)) scripts[name] = await toScript(withTools(...tools));
}, 60_000);
afterAll(() => stack.close());

const at = (server: TestServer, path = '') => `/servers/${server.id}${path}`;
const serving = async (server: TestServer) =>
  (await server.rpc('tools/list')).body.result.tools.map(({ name }) => name).join('');
const holdOf = async (server: TestServer) => bodyOf(await stack.api('GET', at(server, '/hold'))).hold;
const approve = async (person: TestPerson, server: TestServer, id?: string) =>
  (await person.api('POST', at(server, `/holds/${id ?? (await holdOf(server)).id}/approve`))).status;
const eventsOf = async (server: TestServer, prefix: string) =>
  (await stack.events(tenantId)).filter(({ serverId, type }) => serverId === server.id && type.startsWith(prefix));

function upload(server: TestServer, token: string, name: string, more = {}) {
  return send('POST', `${stack.url}/servers/${server.id}/deploy`, {
    token,
    body: { ...toUpload(scripts[name]), ...more },
  });
}

/** It serves `a`. `token` is a deploy token that Alice made. */
async function guarded(approval = 'risky') {
  const server = await stack.createServer(tenantId);
  const { token } = bodyOf(await alice.api('POST', at(server, '/tokens'), { name: 'pipeline', kind: 'deploy' }));
  const first = bodyOf(await upload(server, token, 'a')).deployment_id;
  bodyOf(await alice.api('PATCH', at(server), { approval }));
  return { server, token, first };
}

test('a breaking deployment is held while the old one serves, until a second person approves its diff', async () => {
  const { server, token, first } = await guarded();
  const held = await upload(server, token, 'b', { commit: 'abc1234' });
  expect([held.status, held.body.status, held.body.changes]).toEqual([
    202,
    'held',
    { breaking: 1, risky: 0, safe: 1, cosmetic: 0 },
  ]);
  expect(await serving(server)).toBe('a');
  expect(bodyOf(await bob.api('GET', at(server, `/deployments/${held.body.deployment_id}/diff`)))).toMatchObject({
    baseId: first,
    changes: [
      { severity: 'breaking', name: 'a', description: 'removed' },
      { severity: 'safe', name: 'b', after: expect.stringContaining('"description":"b') },
    ],
  });
  expect(bodyOf(await alice.api('GET', at(server, '/hold'))).hold.whyNotYou).toContain('Someone else');
  expect(bodyOf(await bob.api('GET', at(server, '/hold'))).hold.whyNotYou).toBeNull();

  expect(await approve(alice, server)).toBe(403);
  expect(await approve(bob, server)).toBe(200);
  expect([await serving(server), await holdOf(server)]).toEqual(['b', null]);
  expect(bodyOf(await bob.api('GET', at(server, '/deployments'))).items).toMatchObject([
    {
      status: 'active',
      commit: 'abc1234',
      author: { kind: 'token', name: 'pipeline', personId: alice.id },
      approver: { personId: bob.id },
    },
    { status: 'retired', id: first, approver: null },
  ]);
  expect((await eventsOf(server, 'deployment.')).map(({ type, principal }) => [type, principal.kind])).toEqual([
    ['deployment.activated', 'token'],
    ['deployment.held', 'token'],
    ['deployment.approved', 'person'],
    ['deployment.activated', 'person'],
  ]);
});

test('no token approves, and no chain of tokens hides who deployed', async () => {
  const { server } = await guarded();
  const api = bodyOf(await alice.api('POST', `/tenants/${tenantId}/tokens`, { name: 'one', role: 'admin' }));
  const made = bodyOf(
    await stack.api('POST', at(server, '/tokens'), { name: 'two', kind: 'deploy' }, { token: api.token }),
  );
  const rotated = bodyOf(await stack.api('POST', `/tokens/${made.id}/rotate`, {}, { token: api.token }));
  await upload(server, rotated.token, 'b');
  const path = at(server, `/holds/${(await holdOf(server)).id}/approve`);
  for (const token of [api.token, stack.operatorToken])
    expect((await stack.api('POST', path, undefined, { token })).status).toBe(403);
  expect(await approve(alice, server)).toBe(403);
  expect(await serving(server)).toBe('a');
});

test("an operator's account does not approve what the operator's token deployed", async () => {
  const { server } = await guarded();
  const operator = await addPerson(stack, tenantId);
  bodyOf(await stack.api('PATCH', `/people/${operator.id}`, { operator: true }));
  await upload(server, server.deployToken, 'b');
  expect([await approve(operator, server), await approve(bob, server)]).toEqual([403, 200]);
});

test('a new tool and a reworded description pass, unless every deployment needs approval', async () => {
  const [lenient, strict] = [await guarded(), await guarded('all')];
  expect((await upload(lenient.server, lenient.token, 'ab')).body).toMatchObject({
    status: 'deployed',
    changes: { safe: 1, cosmetic: 1 },
  });
  expect((await upload(strict.server, strict.token, 'ab')).body.status).toBe('held');
});

test('an approval is of one diff, and lapses when either side of it changes', async () => {
  const { server, token } = await guarded();
  await upload(server, token, 'b');
  const reviewed = await holdOf(server);
  await upload(server, token, 'mixed');
  const next = await holdOf(server);
  expect(await approve(bob, server, reviewed.id)).toBe(404);
  await upload(server, token, 'ab');
  expect([await approve(bob, server, next.id), await serving(server)]).toEqual([404, 'ab']);
});

test('of an approval and a rejection at once, one takes effect', async () => {
  const { server, token } = await guarded();
  await upload(server, token, 'b');
  const { id } = await holdOf(server);
  const [approved, rejected] = await Promise.all([
    approve(bob, server, id),
    alice.api('POST', at(server, `/holds/${id}/reject`)),
  ]);
  expect([
    [200, 404, 'b'],
    [404, 204, 'a'],
  ]).toContainEqual([approved, rejected.status, await serving(server)]);
});

test('a rollback is held like a deploy, and neither who asks for it nor the author approves', async () => {
  const { server, token, first } = await guarded();
  const { deployment_id: rejected } = bodyOf(await upload(server, token, 'b'));
  bodyOf(await bob.api('POST', at(server, `/holds/${(await holdOf(server)).id}/reject`)));
  expect((await bob.api('POST', at(server, '/rollback'), { deploymentId: rejected })).status).toBe(202);
  expect([await approve(alice, server), await approve(bob, server), await serving(server)]).toEqual([403, 403, 'a']);

  await upload(server, token, 'ab');
  expect((await alice.api('POST', at(server, '/rollback'), { deploymentId: first })).status).toBe(202);
  expect([await approve(bob, server), await serving(server)]).toEqual([200, 'a']);
});

test('a promotion carries the very bundle with its author, and is held like a deploy', async () => {
  const [staging, production] = [await guarded('off'), await guarded()];
  await upload(staging.server, staging.token, 'b', { commit: 'abc1234' });
  const body = { fromServerId: staging.server.id };
  const promoted = await alice.api('POST', at(production.server, '/promote'), body);
  expect([promoted.status, await serving(production.server)]).toEqual([202, 'a']);
  expect(promoted.body).toMatchObject({
    hash: toUpload(scripts.b).hash,
    commit: 'abc1234',
    promotedFromId: staging.server.id,
    author: { personId: alice.id },
  });
  expect([await approve(alice, production.server), await approve(bob, production.server)]).toEqual([403, 200]);
  expect((await production.server.call('b')).content[0].text).toContain('b');
  expect((await stack.api('POST', at(production.server, '/promote'), body, { token: production.token })).status).toBe(
    403,
  );

  const { deployment_id: deploymentId } = bodyOf(await upload(production.server, production.token, 'mixed'));
  expect(
    (await bob.api('POST', at(staging.server, '/promote'), { fromServerId: production.server.id, deploymentId }))
      .status,
  ).toBe(409);
});

test('only an admin turns approval off, which is logged and releases nothing', async () => {
  const { server, token } = await guarded();
  await upload(server, token, 'b');
  expect((await bob.api('PATCH', at(server), { approval: 'off' })).status).toBe(403);
  bodyOf(await alice.api('PATCH', at(server), { approval: 'off' }));
  expect([await approve(alice, server), await serving(server)]).toEqual([403, 'a']);
  expect((await eventsOf(server, 'approval.')).at(-1)).toMatchObject({
    approval: 'off',
    previous: 'risky',
    principal: { id: alice.id },
  });
});

test("the playground calls as the person, within their grants and the server's limits, and is logged", async () => {
  const server = await stack.deploy({ script: scripts.mixed }, { tenantId });
  expect((await alice.api('POST', at(server, '/playground'))).status).toBe(403);
  const entry = bodyOf(
    await alice.api('POST', at(server, '/access'), { personId: alice.id, tools: ['*'], readOnly: true }),
  );
  const { url, token, expiresAt } = bodyOf(await alice.api('POST', at(server, '/playground')));
  expect(url).toBe(server.url);
  expect(Date.parse(expiresAt) - Date.now()).toBeLessThanOrEqual(300_000);
  const call = (name: string, on = server) => on.rpc('tools/call', { name }, { token, headers: { origin: stack.url } });

  const read = await call('notes_read');
  expect(read.body.result.content[0].text).toContain('notes.read');
  expect((await call('notes_wipe')).body.error).toBeDefined();
  expect((await call('a', (await guarded()).server)).status).toBe(401);
  expect((await stack.api('GET', '/me', undefined, { token })).status).toBe(401);
  expect(await eventsOf(server, 'tool.call')).toContainEqual(
    expect.objectContaining({
      callId: read.headers.get('fusegate-call-id'),
      principal: expect.objectContaining({ kind: 'person', id: alice.id }),
    }),
  );

  bodyOf(await alice.api('PATCH', at(server), { rateLimit: { limit: 1, windowMs: 3_600_000 } }));
  expect([(await call('notes_read')).status, (await call('notes_read')).status]).toEqual([200, 429]);
  bodyOf(await alice.api('DELETE', at(server, `/access/${entry.id}`)));
  expect((await call('notes_read')).status).toBe(403);
  expect((await stack.api('POST', at(server, '/playground'))).status).toBe(403);
});

test('the access review agrees with the gateway, and its export holds no formula', async () => {
  const server = await stack.deploy({ script: scripts.mixed }, { tenantId });
  const grants = [{ readOnly: true }, { tools: ['notes.w*'] }, { tools: ['*_read'] }, { tools: [] }, {}];
  const tokens = [];
  for (const grant of grants)
    tokens.push(bodyOf(await bob.api('POST', at(server, '/tokens'), { name: '=1+1,"x"', kind: 'agent', ...grant })));
  bodyOf(await bob.api('DELETE', `/tokens/${tokens.at(-1).id}`));
  const entry = bodyOf(await alice.api('POST', at(server, '/access'), { personId: bob.id, tools: ['notes.wipe'] }));

  const first = bodyOf(await bob.api('GET', at(server, '/access-review?limit=1')));
  const second = bodyOf(await bob.api('GET', at(server, `/access-review?cursor=${first.nextCursor}`)));
  const tools = [...first.items, ...second.items];
  expect([tools.length, second.nextCursor]).toEqual([2, null]);
  for (const { id, token } of tokens) {
    const listed = (await server.rpc('tools/list', {}, { token })).body.result?.tools ?? [];
    expect(tools.filter(({ granteeIds }) => granteeIds.includes(id)).map(({ name }) => name)).toEqual(
      listed.map(({ name }) => name),
    );
  }
  expect(tools.map(({ granteeIds }) => granteeIds.includes(entry.id))).toEqual([false, true]);

  const { text } = await bob.api('GET', `/tenants/${tenantId}/access-review.csv?serverId=${server.id}`);
  expect(text.trimEnd().split('\r\n')).toHaveLength(1 + tools.flatMap(({ granteeIds }) => granteeIds).length);
  expect(text).toContain(`"'=1+1,""x"""`);
  expect(text).toContain(`"notes_wipe","false","person","${entry.id}","Test developer","${bob.email}"`);
});

test('the offer has the schemas, and flags a required credential until it is set', async () => {
  const server = await stack.createServer(tenantId);
  const offer = async () => bodyOf(await bob.api('GET', at(server, '/offer')));
  expect(await offer()).toMatchObject({ deploymentId: null, tools: [] });
  const source = `import * as sdk from '@mcpfusion/core';
    const f = sdk.initMCPFusion();
    const registry = f.registry();
    registry.registerAll(f.query('find').describe('Finds').withString('text', 'Text').handle(async () => 1));
    sdk.startServer({ name: 'test', registry, credentials: sdk.defineCredentials({ KEY: { label: 'Key' } }) });`;
  bodyOf(await server.upload({ source }));
  expect(await offer()).toMatchObject({
    tools: [{ listing: { name: 'find', inputSchema: { required: ['text'] } } }],
    credentials: [{ name: 'KEY', missing: true }],
  });
  bodyOf(await bob.api('PUT', at(server, '/secrets/KEY'), { value: 'a value' }));
  expect((await offer()).credentials).toMatchObject([{ isSet: true, missing: false }]);
});

test('servers are found by part of their name in any case, and wildcards are plain text', async () => {
  const path = `/tenants/${await stack.createTenant()}/servers`;
  for (const name of ['Billing EU', '100% up', 'a_b', 'c\\d']) await stack.api('POST', path, { name });
  const find = async (text: string) =>
    bodyOf(await stack.api('GET', `${path}?search=${encodeURIComponent(text)}`)).items.map(({ name }) => name);
  expect(await Promise.all(['ING e', '%', '_', '\\', 'none'].map(find))).toEqual([
    ['Billing EU'],
    ['100% up'],
    ['a_b'],
    ['c\\d'],
    [],
  ]);
  expect(await find('')).toHaveLength(4);
});
