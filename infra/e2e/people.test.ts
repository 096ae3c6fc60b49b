import { TOTP } from 'otpauth';
import { afterAll, describe, expect, test } from 'vitest';
import { bodyOf, send } from './http.ts';
import { startIdentityProvider } from './identity-provider.ts';
import { addPerson, createVisitor, PASSWORD } from './people.ts';
import { startStack } from './stack.ts';

const stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
const provider = await startIdentityProvider(stack);
afterAll(() => Promise.all([stack.close(), provider[Symbol.asyncDispose]()]));

const statusOf = async (answer) => (await answer).status;
const me = (visitor) => visitor.api('GET', '/me');
const invite = async (by, tenantId, body) => by.api('POST', `/tenants/${tenantId}/invitations`, body);

test("the setup link makes the operator's account once, however many submit it", async () => {
  const { url } = bodyOf(await stack.api('POST', '/setup-link'));
  const spare = bodyOf(await stack.api('POST', '/setup-link')).url;
  const visitors = [url, url, spare].map((link) => ({ link, ...createVisitor(stack) }));
  expect((await visitors[0].submit(url, { name: 'Op', email: 'op@example.com', password: 'short' })).text).toContain(
    'at least 12 characters',
  );
  await Promise.all(
    visitors.map((each, n) => each.submit(each.link, { name: 'Op', email: `op${n}@example.com`, password: PASSWORD })),
  );

  const statuses = await Promise.all(visitors.map((each) => statusOf(me(each))));
  expect(statuses.toSorted((a, b) => a - b)).toEqual([200, 401, 401]);
  expect(await statusOf(visitors[statuses.indexOf(200)].api('POST', '/tenants', { name: 'mine' }))).toBe(201);
  expect(await statusOf(stack.api('POST', '/setup-link'))).toBe(409);
});

describe('a password', () => {
  test('signs in with the address in any case, sets a guarded cookie, and is audited', async () => {
    const tenantId = await stack.createTenant();
    const { email, id } = await addPerson(stack, tenantId, 'viewer');
    const visitor = createVisitor(stack);
    const wrong = await visitor.signIn(email, 'not the password');
    const unknown = await visitor.signIn('nobody@example.com');
    for (const { status, text } of [wrong, unknown])
      expect([status, /address or password is wrong/.test(text)]).toEqual([403, true]);

    const body = String(new URLSearchParams({ email: ` ${email.toUpperCase()} `, password: PASSWORD }));
    const headers = { origin: stack.url, 'content-type': 'application/x-www-form-urlencoded' };
    const answer = await send('POST', `${stack.url}/api/v1/auth/sign-in`, { body, headers });
    expect(answer.headers.get('set-cookie')).toMatch(/; HttpOnly; SameSite=Lax/);
    const types = (await stack.events(tenantId)).filter((event) => event.personId === id).map(({ type }) => type);
    expect(types).toEqual(['member.added', 'person.signed_in', 'person.sign_in_failed', 'person.signed_in']);
    expect((await stack.api('GET', '/audit/logs/00000000-0000-0000-0000-000000000000/export')).text).toContain(
      `"personId":"${id}"`,
    );
  });

  test.each(['https://evil.example', '//evil.example', '/\\evil.example', '@evil.example', '.evil.example'])(
    'never leads on to %s',
    async (next) => {
      const answer = await createVisitor(stack).submit(
        `${stack.url}/api/v1/auth/sign-out?next=${encodeURIComponent(next)}`,
        {},
      );
      const { email } = await addPerson(stack, await stack.createTenant());
      const landed = await createVisitor(stack).submit(answer.url, { email, password: PASSWORD });
      expect(new URL(landed.url).origin).toBe(stack.url);
    },
  );

  test('can be guessed ten times, even all at once, while others still sign in', async () => {
    const tenantId = await stack.createTenant();
    const [target, other] = [await addPerson(stack, tenantId), await addPerson(stack, tenantId)];
    const statuses = await Promise.all(
      Array.from({ length: 14 }, (_, n) => statusOf(createVisitor(stack).signIn(target.email, `guess ${n}`))),
    );
    expect(Object.groupBy(statuses, String)).toMatchObject({ 403: { length: 10 }, 429: { length: 4 } });
    const visitor = createVisitor(stack);
    await visitor.signIn(other.email);
    expect(await statusOf(me(visitor))).toBe(200);
  });

  test("that a stranger keeps guessing still works in its owner's browser, which has ten tries of its own", async () => {
    const tenantId = await stack.createTenant();
    const [target, stranger] = [await addPerson(stack, tenantId), await addPerson(stack, tenantId)];
    const guess = async (browser) => {
      const tries = Array.from({ length: 11 }, () => statusOf(browser.signIn(target.email, 'a guess')));
      return Object.groupBy(await Promise.all(tries), String);
    };
    await target.api('DELETE', '/me/session');
    expect(await guess(stranger)).toMatchObject({ 403: { length: 10 }, 429: { length: 1 } });
    expect(await statusOf(createVisitor(stack).signIn(target.email))).toBe(429);
    await target.signIn(target.email);
    expect(await statusOf(me(target))).toBe(200);
    expect(await guess(target)).toMatchObject({ 403: { length: 10 }, 429: { length: 1 } });
  });

  test('is hashed only so often for one invitation', async () => {
    const { email } = await addPerson(stack, await stack.createTenant());
    const { url } = bodyOf(await invite(stack, await stack.createTenant(), { email, role: 'user' }));
    const submit = () => statusOf(createVisitor(stack).submit(url, { name: 'Again', password: PASSWORD }));
    const statuses = await Promise.all(Array.from({ length: 11 }, submit));
    expect(Object.groupBy(statuses, String)).toMatchObject({ 409: { length: 10 }, 429: { length: 1 } });
  });

  test('changes only with the old one, and that signs other browsers out', async () => {
    const person = await addPerson(stack, await stack.createTenant());
    const elsewhere = createVisitor(stack);
    await elsewhere.signIn(person.email);
    const newPassword = 'caf\u00e9 au lait, please';
    expect(await statusOf(person.api('PUT', '/me/password', { password: 'wrong', newPassword }))).toBe(403);
    expect(await statusOf(person.api('PUT', '/me/password', { password: PASSWORD, newPassword }))).toBe(204);
    expect([await statusOf(me(person)), await statusOf(me(elsewhere))]).toEqual([200, 401]);
    await elsewhere.signIn(person.email, newPassword.normalize('NFD'));
    expect(await statusOf(me(elsewhere))).toBe(200);
  });

  test("is reset only by the operator's link, once, which ends its sessions", async () => {
    const tenantId = await stack.createTenant();
    const [person, owner] = [await addPerson(stack, tenantId), await addPerson(stack, tenantId, 'owner')];
    expect(await statusOf(owner.api('POST', `/people/${person.id}/reset-link`))).toBe(403);
    const { url } = bodyOf(await stack.api('POST', `/people/${person.id}/reset-link`));
    const visitor = createVisitor(stack);
    expect(await statusOf(visitor.open(url.replace('/reset?', '/setup?')))).toBe(404);
    await visitor.submit(url, { password: 'a different password' });
    expect([await statusOf(me(visitor)), await statusOf(me(person))]).toEqual([200, 401]);
    expect(await statusOf(visitor.submit(url, { password: 'yet another password' }))).toBe(404);
  });
});

test('with TOTP on, neither a password nor a reset link is enough, and a code works once', async () => {
  const person = await addPerson(stack, await stack.createTenant());
  const totp = new TOTP({ secret: bodyOf(await person.api('POST', '/me/totp', { password: PASSWORD })).secret });
  const [first, next] = [0, 30_000].map((ms) => totp.generate({ timestamp: Date.now() + ms }));
  expect(await statusOf(person.api('POST', '/me/totp/confirm', { code: first }))).toBe(204);

  const visitor = createVisitor(stack);
  const page = await visitor.signIn(person.email);
  expect(await statusOf(me(visitor))).toBe(401);
  expect((await visitor.submit(page.url, { code: first })).text).toContain('wrong or already used');
  await visitor.submit(page.url, { code: `${next.slice(0, 3)} ${next.slice(3)}` });
  expect((await me(visitor)).body.hasTotp).toBe(true);

  const { url } = bodyOf(await stack.api('POST', `/people/${person.id}/reset-link`));
  const again = await visitor.submit(url, { password: PASSWORD });
  expect(await statusOf(me(visitor))).toBe(401);
  const tries = [];
  for (let n = 0; n < 6; n++) tries.push(await statusOf(visitor.submit(again.url, { code: first })));
  expect(tries).toEqual([403, 403, 403, 403, 403, 429]);

  await stack.api('DELETE', `/people/${person.id}/totp`);
  await visitor.signIn(person.email);
  expect(await statusOf(me(visitor))).toBe(200);
});

test('a cookie writes only from our own origin, and is dead after signing out or being disabled', async () => {
  const tenantId = await stack.createTenant();
  const [owner, other] = [await addPerson(stack, tenantId, 'owner'), await addPerson(stack, tenantId)];
  const create = (origin) => statusOf(owner.api('POST', `/tenants/${tenantId}/servers`, { name: 'a' }, { origin }));
  expect([await create('http://127.0.0.1:1'), await create('null'), await create(''), await create(stack.url)]).toEqual(
    [403, 403, 403, 201],
  );
  expect(
    await statusOf(
      send('POST', `${stack.url}/api/v1/auth/sign-in`, { body: { email: owner.email, password: PASSWORD } }),
    ),
  ).toBe(403);

  await owner.api('DELETE', '/me/session');
  await stack.api('PATCH', `/people/${other.id}`, { disabled: true });
  expect([await statusOf(me(owner)), await statusOf(me(other)), await statusOf(other.signIn(other.email))]).toEqual([
    401, 401, 403,
  ]);
});

describe('members', () => {
  test('see their own tenants only, and a user sees none', async () => {
    const [tenantId, foreign] = [await stack.createTenant(), await stack.createTenant()];
    const [viewer, user] = [await addPerson(stack, tenantId, 'viewer'), await addPerson(stack, tenantId)];
    expect((await viewer.api('GET', '/tenants')).body.items).toMatchObject([{ id: tenantId }]);
    expect((await user.api('GET', '/tenants')).body.items).toEqual([]);
    expect((await me(user)).body.memberships).toEqual([{ tenantId, tenantName: 'acme', role: 'user', accepted: true }]);
    const members = await viewer.api('GET', `/tenants/${tenantId}/members`);
    expect(members.body.items).toMatchObject([{ role: 'user', person: { id: user.id } }, { role: 'viewer' }]);
    expect(members.text).not.toContain('argon2');
    expect(await statusOf(viewer.api('GET', `/tenants/${foreign}/members`))).toBe(404);
    expect(await statusOf(user.api('GET', `/tenants/${tenantId}/members`))).toBe(403);
    expect(await statusOf(user.api('DELETE', `/tenants/${tenantId}/members/${viewer.id}`))).toBe(403);
    expect(await statusOf(user.api('DELETE', `/tenants/${tenantId}/members/${user.id}`))).toBe(204);
  });

  test('grant no more than they hold', async () => {
    const tenantId = await stack.createTenant();
    const [admin, owner] = [await addPerson(stack, tenantId, 'admin'), await addPerson(stack, tenantId, 'owner')];
    const members = `/tenants/${tenantId}/members`;
    const statuses = await Promise.all(
      [
        invite(admin, tenantId, { email: 'x@example.com', role: 'owner' }),
        admin.api('PATCH', `${members}/${admin.id}`, { role: 'owner' }),
        admin.api('PATCH', `${members}/${owner.id}`, { role: 'viewer' }),
        admin.api('DELETE', `${members}/${owner.id}`),
        admin.api('POST', `/tenants/${tenantId}/tokens`, { name: 'a', role: 'owner' }),
        owner.api('POST', members, { personId: admin.id, role: 'owner' }),
        owner.api('PATCH', `/people/${owner.id}`, { operator: true }),
        owner.api('GET', '/identity-providers'),
      ].map(statusOf),
    );
    expect(statuses).toEqual(Array(8).fill(403));
  });

  test('keep one owner, even when two leave at once', async () => {
    const tenantId = await stack.createTenant();
    const owners = [await addPerson(stack, tenantId, 'owner'), await addPerson(stack, tenantId, 'owner')];
    const statuses = await Promise.all(
      owners.map((owner) => statusOf(owner.api('DELETE', `/tenants/${tenantId}/members/${owner.id}`))),
    );
    expect(statuses.toSorted((a, b) => a - b)).toEqual([204, 409]);
    const last = owners[statuses.indexOf(409)];
    expect(await statusOf(stack.api('PATCH', `/tenants/${tenantId}/members/${last.id}`, { role: 'admin' }))).toBe(409);
  });

  test('an invitation admits its own address once, takes over no account, and ends with its maker', async () => {
    const [tenantId, home] = [await stack.createTenant('<b>Acme</b>'), await stack.createTenant()];
    const admin = await addPerson(stack, tenantId, 'admin');
    const [invited, other] = [await addPerson(stack, home), await addPerson(stack, home)];
    const { url } = bodyOf(await invite(admin, tenantId, { email: invited.email, role: 'developer' }));
    expect((await invited.open(url)).text).toContain('Join &lt;b&gt;Acme&lt;/b&gt;');
    expect(await statusOf(createVisitor(stack).submit(url, { name: 'Taker', password: 'my own password!' }))).toBe(409);
    expect(await statusOf(other.submit(url, {}))).toBe(403);
    await invited.submit(url, {});
    expect((await me(invited)).body.memberships).toMatchObject([{ tenantId, role: 'developer' }, { tenantId: home }]);
    expect(await statusOf(invited.open(url))).toBe(404);

    const wayBack = bodyOf(await invite(admin, tenantId, { email: admin.email, role: 'admin' }));
    await stack.api('DELETE', `/tenants/${tenantId}/members/${admin.id}`);
    expect(await statusOf(admin.submit(wayBack.url, {}))).toBe(404);
  });
});

describe('single sign-on', () => {
  test('gives nothing of an account with the same address, unless its holder links the two', async () => {
    const person = await addPerson(stack, await stack.createTenant(), 'owner');
    provider.users.set('twin', { email: person.email, email_verified: true }).set('self', { email: person.email });
    const twin = createVisitor(stack);
    await provider.signIn(twin, 'twin');
    expect((await me(twin)).body).toMatchObject({ email: person.email, memberships: [], hasPassword: false });

    const link = async (user) =>
      provider.vouch(
        person,
        bodyOf(await person.api('POST', '/me/providers', { providerId: provider.id, password: PASSWORD })).url,
        user,
      );
    expect(await statusOf(link('twin'))).toBe(409);
    await link('self');
    const self = createVisitor(stack);
    await provider.signIn(self, 'self');
    expect((await me(self)).body).toMatchObject({ id: person.id, providerId: provider.id });
  });

  test('finishes only in the browser that began it, and only with a verified address', async () => {
    provider.users
      .set('fine', { email: 'fine@example.com' })
      .set('unsure', { email: 'u@example.com', email_verified: false });
    const [starter, victim] = [createVisitor(stack), createVisitor(stack)];
    const start = (visitor) => visitor.open(`${stack.url}/api/v1/auth/sso/${provider.id}`);
    expect(await statusOf(provider.vouch(victim, (await start(starter)).url, 'fine'))).toBe(400);
    await start(victim);
    expect(await statusOf(provider.vouch(victim, (await start(starter)).url, 'fine'))).toBe(400);
    expect(await statusOf(provider.signIn(victim, 'unsure'))).toBe(403);
    expect(await statusOf(me(victim))).toBe(401);
  });

  test('takes an answer only at the address of the provider that was asked', async () => {
    await using other = await startIdentityProvider(stack);
    provider.users.set('mixed', { email: 'mixed@example.com' });
    const providers = bodyOf(await stack.api('GET', '/identity-providers')).items;
    const [own, foreign] = [provider, other].map(({ id }) => providers.find((each) => each.id === id).redirectUri);
    expect(foreign).not.toBe(own);
    const visitor = createVisitor(stack, (url) => url.replace(`${own}?`, `${foreign}?`));
    expect([await statusOf(provider.signIn(visitor, 'mixed')), await statusOf(me(visitor))]).toEqual([400, 401]);
  });

  test('joins a group to a tenant once, so that a removal lasts', async () => {
    const tenantId = await stack.createTenant();
    await stack.api('PATCH', `/identity-providers/${provider.id}`, {
      joins: [{ tenantId, role: 'user', group: 'staff' }],
    });
    provider.users
      .set('staffer', { email: 's@example.com', groups: ['staff'] })
      .set('guest', { email: 'g@example.com' });
    const signIn = async (user) => {
      const visitor = createVisitor(stack);
      await provider.signIn(visitor, user);
      return (await me(visitor)).body;
    };
    expect((await signIn('guest')).memberships).toEqual([]);
    const staffer = await signIn('staffer');
    expect(staffer.memberships).toMatchObject([{ tenantId, role: 'user' }]);
    await stack.api('DELETE', `/tenants/${tenantId}/members/${staffer.id}`);
    expect((await signIn('staffer')).memberships).toEqual([]);
  });

  test('can be required, and recent, but not by an owner whom that would lock out', async () => {
    const tenantId = await stack.createTenant();
    const owner = await addPerson(stack, tenantId, 'owner');
    const policy = { providerId: provider.id, maxAgeSeconds: 3600 };
    const path = `/tenants/${tenantId}/sign-in-policy`;
    expect(await statusOf(owner.api('PUT', path, policy))).toBe(409);
    provider.users.set('boss', { email: owner.email });
    await provider.vouch(
      owner,
      bodyOf(await owner.api('POST', '/me/providers', { providerId: provider.id, password: PASSWORD })).url,
      'boss',
    );
    expect(await statusOf(owner.api('PUT', path, policy))).toBe(200);

    await owner.signIn(owner.email);
    expect(await statusOf(owner.api('GET', path))).toBe(401);
    expect((await me(owner)).body.memberships).toMatchObject([{ accepted: false }]);
    expect((await owner.open(`${stack.url}/api/v1/auth/sign-in?tenant=${tenantId}`)).text).not.toContain(
      'type="password"',
    );
    expect((await owner.open(`${stack.url}/api/v1/auth/sso/${provider.id}?tenant=${tenantId}`)).url).toContain(
      'max_age=3600',
    );
    provider.users.set('boss', { email: owner.email, auth_time: Math.floor(Date.now() / 1000) - 3601 });
    await provider.signIn(owner, 'boss');
    expect((await me(owner)).body).toMatchObject({ providerId: provider.id, memberships: [{ accepted: false }] });
    provider.users.set('boss', { email: owner.email });
    await provider.signIn(owner, 'boss');
    expect((await owner.api('GET', path)).body).toEqual(policy);
    expect(await statusOf(stack.api('DELETE', `/identity-providers/${provider.id}`))).toBe(409);
  });

  test("never shows or logs the provider's secret", async () => {
    const texts = [
      await stack.api('GET', '/identity-providers'),
      await stack.api('GET', '/auth/providers'),
      await stack.api('GET', '/audit/logs/00000000-0000-0000-0000-000000000000/export'),
    ];
    for (const { text } of texts) expect([text.includes('Acme SSO'), text.includes('a secret')]).toEqual([true, false]);
  });
});
