import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { createProject, runCli } from './cli.ts';
import { createAccount, findSetupLink, openTab } from './dashboard-browser.ts';
import { bodyOf, send } from './http.ts';
import { PASSWORD } from './people.ts';
import { startStack } from './stack.ts';

// Each test goes on from where the one before it ended.
describe.runIf(USES_BROWSER)('a team, from a first start', () => {
  const opened = new AsyncDisposableStack();
  let stack, browser, project, operator, developer, serverPath, serverId, agentToken;
  beforeAll(async () => {
    stack = opened.use(await startStack());
    browser = opened.use(await launchBrowser());
    project = opened.use(await createProject());
    operator = opened.use(await openTab(browser, stack));
    developer = opened.use(await openTab(browser, stack));
  }, 120_000);
  afterAll(() => opened.disposeAsync());

  const openServerTab = (tab, name) => tab.follow(name, tab.page.getByRole('navigation', { name: 'Server' }));
  const askForTools = () =>
    send('POST', `${stack.url}/mcp/${serverId}`, {
      token: agentToken,
      body: { jsonrpc: '2.0', id: 1, method: 'tools/list' },
    });
  const listTools = async () => (await askForTools()).body?.result?.tools.map(({ name }) => name);

  test('the operator makes an account and a tenant, and invites a developer', async () => {
    await createAccount(operator, findSetupLink(stack), 'Operator', 'operator@example.com');
    await operator.see('No tenants yet');
    await operator.press('Create tenant');
    await operator.page.getByLabel('Name', { exact: true }).fill('Payments');
    await operator.press('Create');
    await operator.press('Invite');
    await operator.page.getByLabel('Email').fill('developer@example.com');
    await operator.press('Create link');
    await createAccount(developer, await operator.read('invitation link'), 'Developer');
    await developer.see('No servers yet');
    expect(await developer.page.getByRole('navigation').innerText()).not.toContain('Operator');
  });

  test('the developer creates a server, and deploys with the command that its page gives', async () => {
    await developer.press('Create server');
    await developer.page.getByLabel('Name', { exact: true }).fill('tasks');
    await developer.press('Create');
    await developer.press('Create a deploy token');
    const [, remote] = /^npx --no-install mcpfusion (.*) --cwd tasks$/.exec(await developer.read('remote command'));
    [serverPath, serverId] = /\/tenants\/.*\/servers\/([^/]+)/.exec(developer.page.url());

    const credentials = "credentials: { TASKS_KEY: { label: 'Key of the task service' } }, registry }";
    await project.edit('src/server.ts', 'registry });', `${credentials});`);
    await project.edit('src/tools.ts', 'import { initMCPFusion', 'import { requireCredential, initMCPFusion');
    await project.edit(
      'src/tools.ts',
      '=> tasks.filter(',
      "=> (console.log('key of', requireCredential('TASKS_KEY').length), tasks).filter(",
    );
    expect(await runCli([...remote.split(' '), '--cwd', project.path])).toMatchObject({ code: 0 });
    expect(await project.run('deploy')).toMatchObject({ code: 0 });
    await developer.see('Now serving');
    await developer.see('Claude connects from the cloud, and cannot reach this URL');
    await developer.press('VS Code');
    expect(JSON.parse(await developer.read('VS Code configuration')).servers.tasks.url).toBe(
      `${stack.url}/mcp/${serverId}`,
    );
  });

  test('the missing secret is flagged, and once set is never shown', async () => {
    await developer.follow('Set secrets');
    await developer.press('Set', developer.row('Missing'));
    await developer.page.getByLabel('Value', { exact: true }).fill('twenty-characters-ok');
    await developer.press('Save');
    await developer.press('Replace', developer.row('TASKS_KEY'));
    expect(await developer.page.getByLabel('Value', { exact: true }).inputValue()).toBe('');
    await developer.press('Cancel');
    expect(await developer.page.content()).not.toContain('twenty-characters-ok');
  });

  test('the playground calls only once access is granted, and shows what the agent perceives', async () => {
    await openServerTab(developer, 'Playground');
    await developer.page.getByLabel('Tool', { exact: true }).selectOption('tasks.list');
    await developer.page.getByLabel('status', { exact: true }).selectOption({ label: 'open' });
    await developer.press('Run');
    await developer.see('You may not call this server yet');

    await operator.visit(`${serverPath}/access`);
    await operator.press('Grant access');
    await operator.page
      .getByLabel('Member', { exact: true })
      .selectOption({ label: 'Developer (developer@example.com)' });
    await operator.press('Grant');
    await operator.see('Access granted');

    await developer.press('Run');
    expect(JSON.parse(await developer.read('Data'))).toEqual([
      { id: 2, title: 'Connect it to a backend', status: 'open' },
    ]);
    expect(await developer.read('Suggestions')).toContain('tasks.complete');
    await developer.see(/\d+ B · about \d+ tokens/);
  });

  test('that call is in the audit log, and its page has its log line', async () => {
    await developer.follow('Inspect this call');
    await developer.see('key of 20');
    const callUrl = developer.page.url();
    await developer.follow('Audit log');
    await developer.see('Every call and every change');
    await developer.page.getByLabel('Tool', { exact: true }).fill('tasks_list');
    await developer.page.waitForURL(/tool=tasks_list/);
    await developer.page.reload();
    await expect
      .poll(() => developer.page.getByRole('row').allInnerTexts(), { timeout: 30_000 })
      .toEqual([expect.any(String), expect.stringMatching(/tool\.call.*Developer.*tasks_list.*Ok/s)]);
    await developer.follow('Call');
    expect(developer.page.url()).toBe(callUrl);
  });

  test('an agent token is made with the keyboard alone', async () => {
    const { page } = developer;
    async function tabTo(name) {
      const target = page.locator(':focus').filter({ hasText: new RegExp(`^${name}$`) });
      for (let presses = 0; presses < 40 && (await target.count()) === 0; presses++) await page.keyboard.press('Tab');
      await target.waitFor();
      await page.keyboard.press('Enter');
    }
    await developer.visit(`${serverPath}/overview`);
    await tabTo('Skip to the page');
    await tabTo('Tokens');
    await tabTo('Create token');
    await page.keyboard.type('reporter\n');
    agentToken = await developer.read('token');
    await page.keyboard.press('Escape');
    expect(await page.locator(':focus').innerText()).toBe('Create token');
    expect(await page.content()).not.toContain(agentToken);
    expect(await listTools()).toContain('tasks_complete');
  });

  test('a breaking deployment is held until someone other than its author approves its diff', async () => {
    await operator.visit(`${serverPath}/settings`);
    const approval = operator.page.getByRole('region', { name: 'Approval' });
    await approval.getByLabel('Deployments to hold').selectOption('risky');
    await operator.press('Save', approval);
    await operator.see('Saved');
    await project.edit('src/tools.ts', ".mutation('tasks.complete')", ".mutation('tasks.finish')");
    expect((await project.run('deploy')).code).not.toBe(0);
    expect(await listTools()).toContain('tasks_complete');

    for (const tab of [developer, operator]) {
      await tab.visit(`${serverPath}/deployments`);
      await tab.follow('Review');
      await tab.row('Breaking').filter({ hasText: 'tasks.complete' }).waitFor();
    }
    expect(await developer.page.getByRole('button', { name: 'Approve' }).count()).toBe(0);
    await operator.press('Approve');
    await operator.press('Approve');
    await operator.see('Deployment approved');
    await expect.poll(listTools).toContain('tasks_finish');
  });

  test('a rollback shows what it changes, and waits for approval too', async () => {
    await developer.visit(`${serverPath}/deployments`);
    await developer.press('Roll back');
    await developer.row('Breaking').filter({ hasText: 'tasks.finish' }).waitFor();
    await developer.press('Roll back');
    await developer.see('A rollback by Developer awaits approval');
    await operator.visit(`${serverPath}/overview`);
    await operator.follow('Review');
    await operator.press('Approve');
    await operator.press('Approve');
    await operator.see('Deployment approved');
    await expect.poll(listTools).toContain('tasks_complete');
  });

  test('promotion puts the same bundle on another server', async () => {
    const tenantId = serverPath.split('/')[2];
    const target = bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, { name: 'production' }));
    await operator.page.reload();
    await operator.press('Promote');
    await operator.page.getByLabel('To the server').selectOption({ label: 'production' });
    await operator.press('Promote');
    await operator.see('is now serving');
    const activeHash = async (id) =>
      bodyOf(await stack.api('GET', `/servers/${id}/deployments`)).items.find(({ active }) => active).hash;
    expect(await activeHash(target.id)).toBe(await activeHash(serverId));
  });

  test('a revoked token is refused', async () => {
    await developer.visit(`${serverPath}/tokens`);
    await developer.press('Revoke', developer.row('reporter'));
    await developer.press('Revoke');
    await developer.row('reporter').getByText('Revoked').waitFor();
    await expect.poll(async () => (await askForTools()).status).toBe(401);
  });

  test('a shared link leads through sign-in and back to its page', async () => {
    await developer.press('Sign out');
    await developer.page.waitForURL(/sign-in/);
    const link = `${stack.url}/app${serverPath}/playground?tool=tasks.complete`;
    await developer.page.goto(link);
    await developer.page.getByLabel('E-mail').fill('developer@example.com');
    await developer.page.getByLabel('Password').fill(PASSWORD);
    await developer.press('Sign in');
    await developer.see('Mark a task as done');
    expect(developer.page.url()).toBe(link);
    expect([...operator.faults, ...developer.faults]).toEqual([]);
  });
});
