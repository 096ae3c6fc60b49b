import { afterAll, describe, expect, test } from 'vitest';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { withTools } from './bundles.ts';
import { createAccount, findSetupLink, openTab } from './dashboard-browser.ts';
import { bodyOf } from './http.ts';
import { startStack } from './stack.ts';
import { compose, toMembers } from './virtual-servers.ts';

const stack = await startStack();
afterAll(() => stack.close());

const offering = (who, ...names) => withTools(...names.map((name) => `f.query('${name}').handle(() => '${who}')`));
const tenantId = await stack.createTenant();
const one = await stack.deploy(offering('one', 'b.c', 'x'), { tenantId });
const two = await stack.deploy(offering('two', 'c'), { tenantId });
const virtual = (members) => compose(stack, { tenantId }, members);
const create = (members, options) => stack.api('POST', `/tenants/${tenantId}/servers`, { name: 'v', members }, options);
const edit = ({ id }, members, options) =>
  stack.api('PUT', `/servers/${id}/members`, { members: toMembers(members) }, options);
const read = async (path) => bodyOf(await stack.api('GET', path));
const refusal = (pattern) => ({ status: 409, body: { message: expect.stringMatching(pattern) } });

describe('a set-up is refused, and creates nothing', () => {
  const member = (changes) => [{ serverId: one.id, prefix: 'a', ...changes }];
  test.each([
    ['with no member', [], 400, /members/],
    ['with a dot in a prefix', member({ prefix: 'a.b' }), 400, /prefix/],
    ['with an empty prefix', member({ prefix: '' }), 400, /prefix/],
    ['with a malformed pattern', member({ tools: ['a b'] }), 400, /tools/],
    ['with a server that does not exist', member({ serverId: crypto.randomUUID() }), 404, /No such server/],
    ['with one prefix twice', [...member(), ...member({ serverId: two.id })], 409, /clash/],
    ['with two tools of one name', toMembers({ a: one, a_b: two }), 409, /"a_b_c" clashes/],
  ])('%s', async (_name, members, status, message) => {
    const before = await read(`/tenants/${tenantId}/servers`);
    expect(await create(members)).toMatchObject({ status, body: { message: expect.stringMatching(message) } });
    expect(await read(`/tenants/${tenantId}/servers`)).toEqual(before);
  });

  test("with another tenant's server, which looks like a missing one", async () => {
    const foreign = await stack.createServer();
    expect(await create(toMembers({ a: foreign }))).toMatchObject({ status: 404 });
    expect(await edit(await virtual({ a: one }), { a: foreign })).toMatchObject({ status: 404 });
  });
});

test('a name may have 64 characters and no more, on the servers that hold this one too', async () => {
  const [long, outer] = ['p'.repeat(32), 'q'.repeat(29)];
  const inner = await virtual({ [long]: two });
  expect(await (await virtual({ [outer]: inner })).names()).toEqual([`${outer}_${long}_c`]);
  expect(await create(toMembers({ [`${outer}q`]: inner }))).toMatchObject(refusal(/longer than 64/));
  expect(await edit(inner, { [long]: one })).toMatchObject(refusal(/longer than 64 .*on the virtual server/));
});

test('virtual servers nest three deep, hold 100 members, and never contain themselves', async () => {
  const first = await virtual({ a: two });
  const second = await virtual({ b: first });
  const third = await virtual({ c: second });
  expect((await third.call('c_b_a_c')).content[0].text).toBe('two');
  expect(await create(toMembers({ d: third }))).toMatchObject(refusal(/3 deep/));
  expect(await edit(first, { a: await virtual({ z: two }) })).toMatchObject(refusal(/3 deep/));
  for (const holder of [first, second, third]) expect(await edit(first, { a: holder })).toMatchObject(refusal(/cycle/));

  const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`m${at}`, two]));
  bodyOf(await edit(first, many(98)));
  await expect.poll(() => third.names()).toHaveLength(98);
  expect(await edit(first, many(99))).toMatchObject(refusal(/more than 100 members/));
});

test('members may offer 10,000 tools together, and one that a deployment takes past that is withheld', async () => {
  const sized = (length) => offering('big', ...Array.from({ length }, (_, at) => `t${at}`));
  const big = await stack.deploy(sized(200), { tenantId });
  const fifty = Object.fromEntries(Array.from({ length: 50 }, (_, at) => [`m${at}`, [big, ['t0']]]));
  const server = await virtual(fifty);
  expect(await server.names()).toHaveLength(50);
  expect(await create(toMembers({ v: server, last: two }))).toMatchObject(refusal(/"last" .* past 10000 tools/));
  bodyOf(await big.upload(sized(201)));
  await expect.poll(() => server.names()).toHaveLength(49);
  expect((await read(`/servers/${server.id}/members`)).warnings).toEqual([expect.stringContaining('"m49"')]);
});

test('of two edits at once that would make a cycle, one is refused', async () => {
  const [left, right] = [await virtual({ a: two }), await virtual({ a: two })];
  for (let round = 0; round < 10; round++) {
    const answers = await Promise.all([edit(left, { r: right }), edit(right, { l: left })]);
    expect(answers.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 409]);
    for (const server of [left, right]) bodyOf(await edit(server, { a: two }));
  }
});

test("a later deployment cannot take another member's names, even once that member is deleted", async () => {
  const greedy = await stack.deploy(offering('greedy', 'x'), { tenantId });
  const owner = await stack.deploy(offering('owner', 'c'), { tenantId });
  const server = await virtual({ a: greedy, a_b: owner });
  bodyOf(await greedy.upload(offering('greedy', 'x', 'y', 'b.c', 'b.new')));
  await expect.poll(() => server.names()).toEqual(['a_x', 'a_y', 'a_b_c']);
  expect((await server.call('a_b_c')).content[0].text).toBe('owner');
  await expect(server.call('a.b.c')).rejects.toThrow(/No tool/);
  expect((await read(`/servers/${server.id}/members`)).warnings).toEqual([
    expect.stringContaining('"a_b_c" clashes'),
    expect.stringContaining('"a_b_new" clashes'),
  ]);
  // What is withheld already does not block another change.
  bodyOf(await edit(server, { a: greedy, a_b: owner, t: two }));

  bodyOf(await stack.api('DELETE', `/servers/${owner.id}`));
  await expect.poll(() => server.names()).toEqual(['a_x', 'a_y', 't_c']);
  expect((await read(`/servers/${server.id}/members`)).members).toMatchObject([
    { name: 'test', toolCount: 2 },
    { name: null, toolCount: 0 },
    { prefix: 't' },
  ]);
});

test("a developer may compose, but not widen what an admin's access list reaches", async () => {
  const as = async (role) => ({
    token: bodyOf(await stack.api('POST', `/tenants/${tenantId}/tokens`, { name: role, role })).token,
  });
  expect((await create(toMembers({ a: one }), await as('viewer'))).status).toBe(403);
  expect((await create(toMembers({ a: one }), { token: one.deployToken })).status).toBe(403);
  const developer = await as('developer');
  const server = bodyOf(await create(toMembers({ a: one }), developer));
  expect(server).toMatchObject({ kind: 'virtual', url: `${stack.url}/mcp/${server.id}` });
  expect((await edit(server, { a: one, b: two }, developer)).status).toBe(403);
  expect((await edit(server, { a: one, b: two }, await as('admin'))).status).toBe(200);
  const events = (await stack.events(tenantId)).filter(({ serverId }) => serverId === server.id);
  expect(events.map(({ type, principal, composition }) => [type, principal.name, composition?.length])).toEqual([
    ['server.created', 'developer', undefined],
    ['composition.set', 'developer', 1],
    ['composition.set', 'admin', 2],
  ]);
});

test('a virtual server takes no deployment, and no other server takes members', async () => {
  const server = await virtual({ a: one });
  expect(await edit(one, { a: two })).toMatchObject(refusal(/Only a virtual server/));
  const promotion = await stack.api('POST', `/servers/${server.id}/promote`, { fromServerId: two.id });
  expect(promotion).toMatchObject(refusal(/virtual/));
});

test("a member's access review shows who reaches it through a virtual server, and patterns are checked", async () => {
  const member = await stack.deploy(offering('m', 'open', 'shut', 'left.out'), { tenantId });
  const server = await virtual({ m: [member, ['open', 'shut', 'typo']] });
  const settings = { name: 'narrow', kind: 'agent', tools: ['m_open', 'open'] };
  const narrow = bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, settings));
  expect(narrow.warnings).toEqual([expect.stringContaining('"open"')]);
  expect((await read(`/servers/${server.id}/members`)).warnings).toEqual([expect.stringContaining('"typo"')]);

  const { items, grantees } = await read(`/servers/${member.id}/access-review`);
  expect(Object.fromEntries(items.map(({ name, granteeIds }) => [name, granteeIds]))).toEqual({
    left_out: [member.tokenId],
    open: [member.tokenId, server.tokenId, narrow.id],
    shut: [member.tokenId, server.tokenId],
  });
  expect(grantees.at(-1)).toMatchObject({ name: 'narrow', detail: 'through company' });
  const own = await read(`/servers/${server.id}/access-review`);
  expect(own.items.map(({ name }) => name)).toEqual(['m_open', 'm_shut']);
});

test.runIf(USES_BROWSER)(
  'in the dashboard, an admin combines servers, edits the members and tries a tool',
  async () => {
    const own = await stack.createTenant();
    for (const name of ['Billing EU', 'crm']) {
      const { id } = await stack.deploy(offering(name, 'find', 'count'), { tenantId: own });
      bodyOf(await stack.api('PATCH', `/servers/${id}`, { name }));
    }
    await using browser = await launchBrowser();
    await using tab = await openTab(browser, stack);
    const { page } = tab;
    const field = (number, label) => page.getByRole('group', { name: `Member ${number}` }).getByLabel(label);
    await createAccount(tab, findSetupLink(stack), 'Operator', 'operator@example.com');
    await tab.visit(`/tenants/${own}/servers`);

    await tab.press('Combine servers');
    await page.getByRole('dialog').getByLabel('Name').fill('company');
    await field(1, 'Server').selectOption({ label: 'Billing EU' });
    await tab.press('Add a member');
    await field(2, 'Server').selectOption({ label: 'crm' });
    await field(2, 'Prefix').fill('billing-eu');
    await tab.press('Create');
    await tab.see(/names clash/);
    await field(2, 'Prefix').fill('sales');
    await field(2, 'Tools').fill('find');
    await tab.press('Create');
    await tab.row('billing-eu_').getByText('2 tools').waitFor();

    await tab.press('Edit members');
    await tab.press('Remove', page.getByRole('group', { name: 'Member 1' }));
    await tab.press('Save');
    await tab.see('Members saved');
    await tab.follow('Tools');
    await tab.follow('Try', tab.row('sales.find'));
    await tab.press('Run');
    await tab.press('Grant me access');
    await tab.press('Grant me access');
    await tab.see('Access granted');
    await tab.press('Run');
    await page.locator('[aria-live]').getByText('crm').first().waitFor();

    await tab.visit(`/tenants/${own}/audit?type=tool.call`);
    await tab.follow('Call', tab.row('sales_find'));
    await tab.see('company → crm');
    const [server] = (await read(`/tenants/${own}/servers`)).items;
    expect((await read(`/servers/${server.id}/members`)).members).toMatchObject([{ prefix: 'sales', tools: ['find'] }]);
    expect(tab.faults).toEqual([]);
  },
  120_000,
);
