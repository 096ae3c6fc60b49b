// What is left of someone's power once it has been taken from them.
import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, describe, expect, test } from 'vitest';
import { bodyOf, send } from './http.ts';
import { addPerson, connectAgent, createVisitor, PASSWORD, postForm } from './people.ts';
import { startStack } from './stack.ts';

const stack = await startStack();
afterAll(() => stack.close());

const statusOf = async (answer) => (await answer).status;
const bearing = (token) => ({ api: (method, path, body) => stack.api(method, path, body, { token }) });
const post = async (by, path, body) => bodyOf(await by.api('POST', path, body));

async function works(server, { kind, token }) {
  const answer = kind === 'agent' ? server.rpc('ping', {}, { token }) : bearing(token).api('GET', '/tenants');
  return ![401, 404].includes(await statusOf(answer));
}

/** One of each thing that an admin can leave behind, made directly and through a token. */
async function leaveBehind(admin, server) {
  const [ofTenant, ofServer] = [`/tenants/${server.tenantId}`, `/servers/${server.id}`];
  const api = await post(admin, `${ofTenant}/tokens`, { name: 'a', role: 'admin' });
  const tokens = {
    api,
    viewer: await post(bearing(api.token), `${ofTenant}/tokens`, { name: 'v', role: 'viewer' }),
    deploy: await post(admin, `${ofServer}/tokens`, { name: 'd', kind: 'deploy' }),
    agent: await post(bearing(api.token), `${ofServer}/tokens`, { name: 'g', kind: 'agent' }),
  };
  const { url } = await post(bearing(api.token), `${ofTenant}/invitations`, {
    email: 'back@example.com',
    role: 'user',
  });
  return async () => {
    const alive = (await statusOf(send('GET', url))) === 200 ? ['invitation'] : [];
    for (const [name, token] of Object.entries(tokens)) if (await works(server, token)) alive.push(name);
    return alive;
  };
}
const EVERYTHING = ['invitation', 'api', 'viewer', 'deploy', 'agent'];

describe("someone's tokens and invitations", () => {
  const member = (tenantId, { id }) => `/tenants/${tenantId}/members/${id}`;
  test.each([
    ['removed', (tenantId, who) => stack.api('DELETE', member(tenantId, who)), []],
    ['disabled', (_tenantId, who) => stack.api('PATCH', `/people/${who.id}`, { disabled: true }), []],
    ['made a viewer', (tenantId, who) => stack.api('PATCH', member(tenantId, who), { role: 'viewer' }), []],
    [
      'made a developer',
      (tenantId, who) => stack.api('PATCH', member(tenantId, who), { role: 'developer' }),
      ['deploy', 'agent'],
    ],
    ['made an owner', (tenantId, who) => stack.api('PATCH', member(tenantId, who), { role: 'owner' }), EVERYTHING],
  ])('last only if they could still make them when %s', async (_name, change, left) => {
    const server = await stack.createServer();
    const admin = await addPerson(stack, server.tenantId, 'admin');
    const alive = await leaveBehind(admin, server);
    expect(await alive()).toEqual(EVERYTHING);
    bodyOf(await change(server.tenantId, admin));
    await expect.poll(alive).toEqual(left);
    expect(await works(server, { kind: 'agent', token: server.token })).toBe(true);
    const ended = (await stack.events(server.tenantId)).filter(({ type }) => /revoked|withdrawn/.test(type));
    expect(ended).toHaveLength(EVERYTHING.length - left.length);
  });

  test('that they made as an operator end with that, except where they are an admin', async () => {
    const [home, foreign] = [await stack.createServer(), await stack.createServer()];
    const [who, other] = [await addPerson(stack, home.tenantId, 'admin'), await addPerson(stack, foreign.tenantId)];
    bodyOf(await stack.api('PATCH', `/people/${who.id}`, { operator: true }));
    const [atHome, abroad] = [await leaveBehind(who, home), await leaveBehind(who, foreign)];
    const reset = await post(who, `/people/${other.id}/reset-link`);
    bodyOf(await stack.api('PATCH', `/people/${who.id}`, { operator: false }));
    await expect.poll(abroad).toEqual([]);
    expect([await atHome(), await statusOf(send('GET', reset.url))]).toEqual([EVERYTHING, 404]);
  });

  test('pass to whoever rotates them', async () => {
    const server = await stack.createServer();
    const leaver = await addPerson(stack, server.tenantId, 'developer');
    const heir = await addPerson(stack, server.tenantId, 'developer');
    const old = await post(leaver, `/servers/${server.id}/tokens`, { name: 'ci', kind: 'deploy' });
    const fresh = await post(heir, `/tokens/${old.id}/rotate`);
    bodyOf(await leaver.api('DELETE', member(server.tenantId, leaver)));
    expect([await works(server, old), await works(server, fresh)]).toEqual([false, true]);
  });

  test('end even if they are being made at that moment', async () => {
    const server = await stack.createServer();
    const who = await addPerson(stack, server.tenantId, 'developer');
    const made = [];
    async function keepMaking() {
      for (;;) {
        const { status, body } = await who.api('POST', `/servers/${server.id}/tokens`, { name: 'a', kind: 'deploy' });
        if (status !== 201) return;
        made.push(body);
      }
    }
    const making = Promise.all(Array.from({ length: 6 }, keepMaking));
    await expect.poll(() => made.length).toBeGreaterThan(0);
    bodyOf(await stack.api('DELETE', member(server.tenantId, who)));
    await making;
    expect(await Promise.all(made.map((token) => works(server, token)))).not.toContain(true);
  });
});

test('an invitation that a colleague made is no way back for someone removed', async () => {
  const tenantId = await stack.createTenant();
  const who = await addPerson(stack, tenantId);
  const { url } = await post(stack, `/tenants/${tenantId}/invitations`, { email: who.email, role: 'admin' });
  bodyOf(await stack.api('DELETE', `/tenants/${tenantId}/members/${who.id}`));
  expect(await statusOf(who.submit(url, {}))).toBe(404);
});

test('a request whose body comes late is judged by the role that its sender has then', async () => {
  const tenantId = await stack.createTenant();
  const admin = await addPerson(stack, tenantId, 'admin');
  const { access_token: token } = await connectAgent(stack, admin, `${stack.url}/api/v1`);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', expect: '100-continue' };
  const late = request(`${stack.url}/api/v1/tenants/${tenantId}/servers`, { method: 'POST', headers });
  await once(late, 'continue');
  // This one began later, so by its end the other has been let in.
  bodyOf(await bearing(token).api('GET', `/tenants/${tenantId}/members`));
  bodyOf(await stack.api('PATCH', `/tenants/${tenantId}/members/${admin.id}`, { role: 'viewer' }));
  const [response] = await once(late.end(JSON.stringify({ name: 'late' })), 'response');
  expect(response.resume().statusCode).toBe(403);
});

test('an admin who keeps confirming their own role is demoted all the same', async () => {
  const tenantId = await stack.createTenant();
  const admin = await addPerson(stack, tenantId, 'admin');
  const path = `/tenants/${tenantId}/members/${admin.id}`;
  let demoted = false;
  async function keepConfirming() {
    while (!demoted) await admin.api('PATCH', path, { role: 'admin' });
  }
  const confirming = Promise.all(Array.from({ length: 6 }, keepConfirming));
  bodyOf(await admin.api('GET', '/me'));
  bodyOf(await stack.api('PATCH', path, { role: 'viewer' }).finally(() => (demoted = true)));
  await confirming;
  expect((await admin.api('GET', '/me')).body.memberships).toMatchObject([{ role: 'viewer' }]);
});

describe('an old password', () => {
  test('leaves no session after a reset, even one that was just being started', async () => {
    const who = await addPerson(stack, await stack.createTenant());
    const { url } = await post(stack, `/people/${who.id}/reset-link`);
    const browsers = Array.from({ length: 8 }, () => createVisitor(stack));
    await Promise.all([
      createVisitor(stack).submit(url, { password: 'a different password' }),
      ...browsers.map((browser) => browser.signIn(who.email)),
    ]);
    expect(await Promise.all(browsers.map((browser) => statusOf(browser.api('GET', '/me'))))).not.toContain(200);
  });

  test("leaves no CLI signed in once it is changed, while the person's agents go on", async () => {
    const server = await stack.createServer();
    const who = await addPerson(stack, server.tenantId);
    await post(stack, `/servers/${server.id}/access`, { personId: who.id, tools: ['*'] });
    const cli = await connectAgent(stack, who, `${stack.url}/api/v1`);
    const agent = await connectAgent(stack, who, server.url);
    bodyOf(await who.api('PUT', '/me/password', { password: PASSWORD, newPassword: 'a different password' }));
    expect(await statusOf(bearing(cli.access_token).api('GET', '/me'))).toBe(401);
    expect(await works(server, { kind: 'agent', token: agent.access_token })).toBe(true);
  });
});

test.each(['server', 'tenant'])('a deleted %s leaves no way in', async (what) => {
  const server = await stack.createServer();
  const admin = await addPerson(stack, server.tenantId, 'admin');
  await post(stack, `/servers/${server.id}/access`, { personId: admin.id, tools: ['*'] });
  const connected = await connectAgent(stack, admin, server.url);
  const agent = { kind: 'agent', token: connected.access_token };
  const alive = await leaveBehind(admin, server);
  expect([await alive(), await works(server, agent)]).toEqual([EVERYTHING, true]);

  bodyOf(await stack.api('DELETE', what === 'server' ? `/servers/${server.id}` : `/tenants/${server.tenantId}`));
  await expect.poll(alive).toEqual(what === 'server' ? ['invitation', 'api', 'viewer'] : []);
  await expect.poll(() => works(server, agent)).toBe(false);
  const refresh = { grant_type: 'refresh_token', client_id: 'mcpfusion', refresh_token: connected.refresh_token };
  expect((await postForm(`${stack.url}/oauth/token`, refresh)).body.error).toBe('invalid_grant');
  expect((await admin.api('GET', '/me/connections')).body.items).toEqual([]);
  expect((await admin.api('GET', '/me')).body.memberships).toHaveLength(what === 'server' ? 1 : 0);
});
