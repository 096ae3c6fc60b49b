import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startAccountProvider } from './account-provider.ts';
import { addCaller, linkIn, NOTES, OPEN_LOOPBACK, startNotesApi, startNotesServer } from './accounts-setup.ts';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { openTab } from './dashboard-browser.ts';
import { bodyOf } from './http.ts';
import { addPerson, PASSWORD } from './people.ts';
import { startStack } from './stack.ts';

describe.runIf(USES_BROWSER)('in a browser', { timeout: 120_000 }, () => {
  let stack, browser, provider, tenantId, admin, people, tabs;

  async function signIn({ page }, { email }) {
    await page.getByLabel('E-mail').fill(email);
    await page.getByLabel('Password').fill(PASSWORD);
    await page.getByRole('button', { name: 'Sign in' }).click();
  }

  /** From the connect page. */
  async function connect(tab, user) {
    await tab.press('Continue to Notes');
    await tab.page.getByLabel('User').fill(user);
    await tab.press('Allow');
    await tab.see('Notes is connected');
  }

  beforeAll(async () => {
    [stack, browser] = await Promise.all([startStack(OPEN_LOOPBACK), launchBrowser()]);
    tenantId = await stack.createTenant();
    admin = await openTab(browser, stack);
    await admin.page.goto(`${stack.url}/api/v1/auth/sign-in`);
    await signIn(admin, await addPerson(stack, tenantId, 'admin'));
    await admin.page.getByRole('navigation', { name: 'Main' }).waitFor();
  }, 60_000);
  afterAll(() => Promise.all([browser.close(), stack.close()]));

  /** Ada and Bob each follow the link of their first call, signing in on the way. */
  async function connectBoth(server, args) {
    provider.settings.lifeSeconds = 3;
    people = { ada: await addCaller(stack, server, { args }), bob: await addCaller(stack, server, { args }) };
    tabs = { ada: await openTab(browser, stack), bob: await openTab(browser, stack) };
    for (const user of ['ada', 'bob']) {
      await tabs[user].page.goto(linkIn(await people[user].ask()));
      await signIn(tabs[user], people[user]);
      await connect(tabs[user], user);
    }
  }

  /** Calls as each, lets both tokens expire, and calls again. Gives what the second calls said. */
  async function callAcrossRefresh(lastToken) {
    const seen = [];
    async function callAsEach() {
      const said = [];
      for (const user of ['ada', 'bob']) {
        const text = await people[user].ask();
        expect(await provider.inspect(lastToken())).toMatchObject({ user });
        expect(text).not.toContain(lastToken().replace('Bearer ', ''));
        seen.push(lastToken());
        said.push(JSON.parse(text));
      }
      return said;
    }
    await callAsEach();
    provider.settings.lifeSeconds = 3600;
    await provider.expireAll();
    const said = await callAsEach();
    expect(new Set(seen).size).toBe(4);
    expect(provider.grants.filter(({ status }) => status !== 200)).toEqual([]);
    return said;
  }

  test("two people connect, and a hosted connector's calls carry each one's token across a refresh", async () => {
    await using started = (provider = await startAccountProvider(stack));
    await using backend = await startNotesApi(started);
    const server = await stack.deploy(NOTES, { tenantId });
    const { clientId, clientSecret } = await provider.register(server.id);
    await admin.visit(`/tenants/${tenantId}/servers/${server.id}/accounts`);
    await admin.press('Set provider');
    const typed = {
      Name: 'Notes',
      Issuer: provider.issuer,
      'Client id': clientId,
      'Client secret': clientSecret,
      Scopes: 'notes',
      Credential: 'NOTES_TOKEN',
      Hosts: '127.0.0.1',
    };
    for (const [label, value] of Object.entries(typed)) await admin.page.getByLabel(label, { exact: true }).fill(value);
    await admin.press('Save');
    await admin.see('Nobody has connected an account');

    await connectBoth(server, { url: backend.url });
    // The second call of each isolate: the refresh kept it, with the placeholder that it had read.
    expect(await callAcrossRefresh(() => backend.requests.at(-1).headers.authorization)).toMatchObject([
      { user: 'ada', calls: 2 },
      { user: 'bob', calls: 2 },
    ]);

    await admin.press('Edit');
    await admin.page.getByLabel('Name', { exact: true }).fill('Jottings');
    await admin.press('Save');
    await admin.row(people.ada.email).waitFor();

    await tabs.ada.follow('See your connected accounts');
    await tabs.ada.press('Disconnect', tabs.ada.row('Jottings'));
    await tabs.ada.press('Disconnect');
    await tabs.ada.see('You have connected no account');
    expect(await people.ada.ask()).toMatch(/^account_required/);
    expect(await people.bob.ask()).toContain('"bob"');

    await admin.press('Disconnect', admin.row(people.bob.email));
    await admin.press('Disconnect');
    await admin.see('Nobody has connected an account');
    expect(await people.bob.ask()).toMatch(/^account_required/);
    expect([admin, tabs.ada, tabs.bob].flatMap(({ faults }) => faults)).toEqual([]);
  });

  test("two people connect, and a remote server gets each one's token across a refresh", async () => {
    await using started = (provider = await startAccountProvider(stack));
    await using upstream = await startNotesServer(started);
    const body = { name: 'notes', remote: { url: upstream.url } };
    const server = bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, body));
    await admin.visit(`/tenants/${tenantId}/servers/${server.id}/accounts`);
    await admin.press('Set provider');
    await admin.page.getByLabel('Name', { exact: true }).fill('Notes');
    await admin.press('Save');
    await admin.follow('Connect your account');
    await connect(admin, 'root');

    await connectBoth({ ...server, tenantId });
    expect(await callAcrossRefresh(() => upstream.tokens.at(-1))).toEqual([
      { user: 'ada', echo: 'Bearer [REDACTED]' },
      { user: 'bob', echo: 'Bearer [REDACTED]' },
    ]);
    expect([admin, tabs.ada, tabs.bob].flatMap(({ faults }) => faults)).toEqual([]);
  });
});
