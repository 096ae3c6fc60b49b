import { TOTP } from 'otpauth';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { createAccount, findSetupLink, openTab } from './dashboard-browser.ts';
import { createSample } from './dashboard-sample.ts';
import { bodyOf } from './http.ts';
import { startIdentityProvider } from './identity-provider.ts';
import { startBackend } from './loopback.ts';
import { PASSWORD } from './people.ts';
import { startStack } from './stack.ts';

describe.runIf(USES_BROWSER)("the dashboard's forms", () => {
  const opened = new AsyncDisposableStack();
  let stack, backend, browser, tab, page, sample, tenant, server;
  beforeAll(async () => {
    stack = opened.use(await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } }));
    backend = opened.use(await startBackend());
    sample = await createSample(stack, { backend, suffix: '' });
    [tenant, server] = [`/tenants/${sample.ids.tenantId}`, `/servers/${sample.ids.serverId}`];
    opened.use(await startIdentityProvider(stack));
    browser = opened.use(await launchBrowser());
    tab = opened.use(await openTab(browser, stack));
    ({ page } = tab);
    await createAccount(tab, findSetupLink(stack), 'Operator', 'operator@example.com');
  }, 120_000);
  afterAll(() => opened.disposeAsync());

  const read = async (path) => bodyOf(await stack.api('GET', path));

  /** Fills in a form by its labels, submits it, and waits until the API has taken it. */
  async function submit(form, values) {
    for (const [label, value] of Object.entries(values)) {
      const field = form.getByLabel(label, { exact: true });
      if (typeof value === 'boolean') await field.setChecked(value);
      else if (Array.isArray(value)) await field.selectOption({ label: value[0] });
      else await field.fill(value);
    }
    const answered = page.waitForResponse((response) => response.request().method() !== 'GET');
    await form.locator('[type=submit]').click();
    const response = await answered;
    if (!response.ok()) throw new Error(await response.text());
    await page.locator('[type=submit][aria-disabled=true]').waitFor({ state: 'detached' });
  }
  const save = (name, values) => submit(page.getByRole('region', { name, exact: true }), values);
  async function ask(button, values = {}, row) {
    await tab.press(button, row && tab.row(row));
    await submit(page.getByRole('dialog'), values);
  }

  test('policy: each change leaves the rest, even what a colleague has changed meanwhile', async () => {
    await tab.visit(`${tenant}${server}/policy`);
    await stack.api('PUT', `${server}/policy`, { ...(await read(`${server}/policy`)), maxRepeatedFailures: 7 });
    await ask('Add limit', { Calls: '500', Counted: ['Per calendar day (UTC)'], 'Only these tools': 'invoices.get' });
    await ask('Remove', {}, '6,000 calls per minute');
    await ask('Add rule', { 'Look for': ['IBANs'], In: ['Both'], Then: ['Block'] });
    await ask('Remove', {}, 'Card numbers');
    await ask('Add arguments', { 'Of the tools': 'invoices.get', 'The arguments': 'currency' });
    await save('Guards', { 'Pause calls while they keep failing': false });
    expect(await read(`${server}/policy`)).toMatchObject({
      limits: [{ limit: 500, period: 'day', per: 'server', tools: ['invoices.get'] }],
      dlp: [{ name: 'staff_id' }, { detector: 'iban', action: 'block', on: ['results', 'arguments'] }],
      auditedArguments: [{ fields: ['id'] }, { fields: ['currency'] }],
      circuitBreaker: false,
      maxRepeatedFailures: 7,
    });
    await save('Egress', {
      'The connector may reach': ['Only the hosts that I list'],
      Hosts: ' 127.0.0.1,\n\n*.example.com\n',
    });
    expect((await read(server)).egressHosts).toEqual(['127.0.0.1', '*.example.com']);
  });

  test("a refusal is shown in the API's words, and what was typed stays", async () => {
    await tab.visit(`${tenant}${server}/secrets`);
    await expect(ask('Add secret', { Name: 'not a name', Value: 'kept' })).rejects.toThrow('bad_request');
    await page
      .getByRole('dialog')
      .getByRole('alert')
      .getByText(/^name: /)
      .waitFor();
    expect(await page.getByLabel('Value').inputValue()).toBe('kept');
    await tab.press('Cancel');
  });

  test('secrets: a pasted line break is dropped, and replacing a value keeps its seal', async () => {
    await tab.visit(`${tenant}${server}/secrets`);
    const sent = page.waitForRequest((request) => request.method() === 'PUT');
    await ask('Replace', { Value: 'another-ledger-key\n' }, 'LEDGER_KEY');
    expect((await sent).postDataJSON()).toMatchObject({ value: 'another-ledger-key', hosts: ['ledger.example.com'] });
    await ask('Delete', {}, 'LEDGER_KEY');
    expect((await read(`${server}/secrets`)).items).toEqual([]);
  });

  test('access: a group and an issuer are granted, an entry narrowed, and an agent disconnected', async () => {
    await tab.visit(`${tenant}${server}/access`);
    await ask('Grant access', { To: ["An identity provider's group"], Provider: ['Acme SSO'], Group: 'staff' });
    await ask('Grant access', {
      To: ["An issuer's JWTs"],
      Issuer: ['https://login.example.com'],
      'With the claim': 'team',
      'Equal to': 'ap',
    });
    await ask('Edit', { 'Only those that are read-only': true }, 'Member');
    await ask('Disconnect');
    expect((await read(`${server}/access`)).items).toMatchObject([
      { claim: 'team', value: 'ap', tools: ['*'] },
      { group: 'staff' },
      { tools: ['invoices.*'], readOnly: true },
    ]);
    expect((await read(`${server}/connections`)).items).toEqual([]);
  });

  test('logs are live, and a captured call is read on request', async () => {
    await tab.visit(`${tenant}${server}/logs`);
    await ask('Capture calls');
    await tab.see('Arguments and results are captured until');
    await sample.server.call('invoices_get', { id: 'INV-42' });
    await page.getByRole('listitem').filter({ hasText: 'INV-42' }).getByRole('link').click();
    await tab.row(`GET ${new URL(backend.url).host}`).waitFor();
    await tab.press('Read');
    await tab.press('Read');
    expect(JSON.parse(await tab.read('arguments'))).toEqual({ id: 'INV-42' });
  });

  test('kill switches, sinks and API tokens', async () => {
    await tab.visit(`${tenant}/kill-switches`);
    await ask('Lift');
    await ask('Stop calls', { Server: ['billing'], Reason: 'Incident' });
    expect((await sample.server.rpc('tools/call', { name: 'invoices_get' })).text).toContain('Incident');

    await tab.visit(`${tenant}/sinks`);
    await ask('Add sink', { Kind: ['Webhook'], URL: `${backend.url}/second`, Name: 'Second' });
    expect(await tab.read('signing secret')).toMatch(/^whsec_/);
    await tab.press('Done');
    await ask('Test', {}, 'Second');
    await tab.see('Delivered in');
    await ask('Edit', { Paused: true }, 'Second');
    await ask('Delete', {}, 'Security team');
    expect((await read(`${tenant}/sinks`)).items).toMatchObject([{ name: 'Second', enabled: false }]);

    await tab.visit(`${tenant}/api-tokens`);
    await ask('Rotate');
    expect((await stack.api('GET', tenant, undefined, { token: await tab.read('token') })).status).toBe(200);
  });

  test('the audit log and the access review download', async () => {
    async function download(name) {
      const [file] = await Promise.all([page.waitForEvent('download'), tab.follow(name)]);
      return (await (await file.createReadStream()).toArray()).join('');
    }
    await tab.visit(`${tenant}/audit?type=secret.set`);
    await tab.press('Export');
    expect(
      new Set(
        (await download('NDJSON'))
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line).type),
      ),
    ).toEqual(new Set(['secret.set']));
    await tab.visit(`${tenant}/access-review`);
    await tab.row('invoices.get').getByText('support-agent').waitFor();
    expect(await download('Export every server')).toContain('support-agent');
  });

  test('a viewer is offered no change', async () => {
    await using viewer = await openTab(browser, stack);
    const { url } = bodyOf(
      await stack.api('POST', `${tenant}/invitations`, { email: 'reader@example.com', role: 'viewer' }),
    );
    await createAccount(viewer, url, 'Reader');
    for (const path of [
      '/servers',
      '/sinks',
      '/settings',
      ...['tokens', 'secrets', 'policy', 'logs', 'settings'].map((name) => `${server}/${name}`),
    ]) {
      await viewer.visit(tenant + path);
      expect([path, await viewer.page.locator('main :is(button, [role=alert])').allInnerTexts()]).toEqual([path, []]);
    }
  });

  test('members, sign-in policy and retention', async () => {
    await tab.visit(`${tenant}/members`);
    await ask('Change role', { Role: ['Admin: also sets policy, access and members'] }, 'Test developer');
    await ask('Remove', {}, 'Reader');
    expect((await read(`${tenant}/members`)).items).toMatchObject([{ role: 'admin' }]);
    await tab.visit(`${tenant}/settings`);
    await save('Sign-in', { 'Require single sign-on': ['Acme SSO'], 'Ask for a new sign-in after, in hours': '8' });
    await save('Audit retention', { 'Keep events for, in days': '30' });
    expect(await read(`${tenant}/sign-in-policy`)).toEqual({ providerId: expect.any(String), maxAgeSeconds: 28_800 });
    expect((await read(`${tenant}/audit`)).retentionDays).toBe(30);
  });

  test("a provider's joining rule, and two-step verification", async () => {
    await tab.visit('/operator/providers');
    await tab.press('Edit');
    await tab.press('Let people join a tenant at sign-in');
    await submit(page.getByRole('dialog'), { Joins: ['Payments'], As: ['Viewer'], 'If in': 'staff' });
    expect((await read('/identity-providers')).items[0].joins).toEqual([
      { tenantId: sample.ids.tenantId, role: 'viewer', group: 'staff' },
    ]);

    await tab.visit('/account/profile');
    await ask('Set up', { 'Current password': PASSWORD });
    await submit(page.getByRole('dialog'), {
      'Code from the app': new TOTP({ secret: await tab.read('key') }).generate(),
    });
    expect((await read('/people?email=operator')).items).toMatchObject([{ hasTotp: true }]);
  });

  test('a server is deleted only by its name', async () => {
    await tab.visit(`${tenant}${server}/settings`);
    await save('General', { 'Rate limit, in calls': '20', 'Within, in seconds': '0.5' });
    await ask('Disable');
    expect(await read(server)).toMatchObject({ enabled: false, rateLimit: { limit: 20, windowMs: 500 } });
    await tab.press('Delete');
    await page.getByLabel('Type its name to confirm').fill('other');
    await tab.press('Delete');
    await tab.see('Nothing was deleted');
    await submit(page.getByRole('dialog'), { 'Type its name to confirm': 'billing' });
    await tab.see('No servers yet');
  });

  test('the operator sets quotas, suspends and deletes a tenant, and can still read its log', async () => {
    await tab.visit(`/operator${tenant}`);
    await save('General', { 'Most servers': '3', 'Private ranges that it may reach': '127.0.0.1/32 443, 5432\n' });
    await save('Quotas', { 'Calls a month': '1000', 'Calls at a time': '5' });
    await ask('Suspend');
    expect(await read(tenant)).toMatchObject({
      maxServers: 3,
      suspended: true,
      egressOpenings: [{ ports: [443, 5432] }],
    });
    expect((await read(`${tenant}/limits`)).limits).toEqual([{ limit: 1000, period: 'month' }, { concurrent: 5 }]);
    await ask('Delete', { 'Type its name to confirm': 'Payments' });
    await tab.see('No tenants yet');
    await tab.follow("Operator's log");
    await tab.press('Deleted tenants');
    await tab.follow('Payments');
    await tab.row('tool.call').first().waitFor();
    expect(tab.faults).toEqual([]);
  });
});
