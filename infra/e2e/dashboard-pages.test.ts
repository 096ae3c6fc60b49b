import { readFileSync } from 'node:fs';
import { AxeBuilder } from '@axe-core/playwright';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { createAccount, findSetupLink, openTab } from './dashboard-browser.ts';
import { createSample } from './dashboard-sample.ts';
import { bodyOf } from './http.ts';
import { startIdentityProvider } from './identity-provider.ts';
import { startBackend } from './loopback.ts';
import { startStack } from './stack.ts';

const MARKUP = '<img src=x id=planted>';
const BASES = {
  TENANT_PAGES: '/tenants/:tenantId',
  SERVER_TABS: '/tenants/:tenantId/servers/:serverId',
  OPERATOR_PAGES: '/operator',
  ACCOUNT_PAGES: '/account',
};
/** Read from the dashboard's own list, so that a new page is tested without being named here. */
const PAGES = readFileSync(new URL('../../dashboard/src/pages/index.ts', import.meta.url), 'utf8')
  .split('export const ')
  .flatMap((list) => [...list.matchAll(/path: '(.+?)'/g)].map(([, path]) => `${BASES[/^\w+/.exec(list)[0]]}/${path}`));
/** What the frame around a page reads. */
const FRAME = /\/api\/v1\/(me|tenants(\?limit=200|\/[^/]+)|servers\/[^/]+)$/;
const SHOWN_BY_FRAME = [`${BASES.SERVER_TABS}/settings`, '/account/profile'];

describe.runIf(USES_BROWSER)('in the dashboard', () => {
  const opened = new AsyncDisposableStack();
  let stack, tab, page, ids;
  beforeAll(async () => {
    stack = opened.use(await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } }));
    ({ ids } = await createSample(stack, { backend: opened.use(await startBackend()), suffix: MARKUP }));
    opened.use(await startIdentityProvider(stack, { name: `SSO${MARKUP}` }));
    tab = opened.use(await openTab(opened.use(await launchBrowser()), stack));
    ({ page } = tab);
    await createAccount(tab, findSetupLink(stack), `Operator${MARKUP}`, 'operator@example.com');
  }, 120_000);
  afterAll(() => opened.disposeAsync());

  const fill = (path, values = ids) => path.replace(/:(\w+)/g, (_match, name) => values[name]);

  /** Only colours differ in the dark, so only the rules that look at them run again. */
  async function findFaults(within = 'html') {
    const axe = () => new AxeBuilder({ page }).setLegacyMode().include(within);
    const light = await axe()
      .options({ resultTypes: ['violations'] })
      .analyze();
    await page.emulateMedia({ colorScheme: 'dark' });
    const dark = await axe().withRules(['color-contrast', 'link-in-text-block']).analyze();
    await page.emulateMedia({ colorScheme: 'light' });
    const serious = [...light.violations, ...dark.violations].filter(({ impact }) =>
      ['serious', 'critical'].includes(impact),
    );
    return [
      ...serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      ...(await page.getByRole('alert').allInnerTexts()),
      ...((await page.locator('#planted').count()) > 0 ? ['markup was rendered'] : []),
      ...tab.faults.splice(0),
    ];
  }

  test('the list of pages was found', () => {
    expect(PAGES).toEqual(expect.arrayContaining([...SHOWN_BY_FRAME, '/operator/tenants', '/tenants/:tenantId/audit']));
  });

  describe.each(PAGES)('%s', (path) => {
    test('passes axe in light and dark, shows markup as text, and fits a phone', async () => {
      await tab.visit(fill(path));
      expect(await findFaults()).toEqual([]);
      await page.setViewportSize({ width: 375, height: 700 });
      const width = await page.evaluate('document.documentElement.scrollWidth');
      await page.setViewportSize({ width: 1280, height: 800 });
      expect(width).toBe(375);
    });

    test('shows that it is loading, then why it failed, and tries again', async () => {
      const isOwn = ({ href }) => {
        if (path === '/operator/tenants/:tenantId') return href.endsWith(`/api/v1/tenants/${ids.tenantId}`);
        return href.includes('/api/v1/') && FRAME.test(href) === SHOWN_BY_FRAME.includes(path);
      };
      const released = Promise.withResolvers();
      await page.route(isOwn, async (route) => {
        await released.promise;
        await route.fulfill({ status: 503, json: { code: 'unavailable', message: 'A store is away.' } });
      });
      await page.goto(`${stack.url}/app${fill(path)}`);
      await page.getByRole('status', { name: 'Loading' }).first().waitFor();
      released.resolve();
      await page.getByRole('alert').getByText('A store is away.').first().waitFor();
      await page.unrouteAll({ behavior: 'wait' });
      const retryAll = () =>
        page
          .getByRole('button', { name: 'Try again' })
          .evaluateAll((buttons) => buttons.map((button) => button.click()).length);
      await expect.poll(retryAll, { timeout: 30_000, interval: 250 }).toBe(0);
      await page.getByRole('status', { name: 'Loading' }).first().waitFor({ state: 'detached' });
      expect(await page.getByRole('alert').count()).toBe(0);
    });
  });

  test('the system page names the walls that are up', async () => {
    const [{ walls }] = (await stack.api('GET', '/health')).body.nodes;
    await tab.visit('/operator/system');
    const expected = walls.includes('bubblewrap') ? 'isolate, process, bubblewrap' : 'isolate, process, and no jail';
    expect(await page.getByRole('table', { name: 'Nodes' }).innerText()).toContain(expected);
  });

  test.each([
    ['tools', `Get one invoice${MARKUP}`],
    ['logs', `Looking up INV-1${MARKUP}`],
    ['calls/:callId', `support-agent${MARKUP}`],
    ['deployments/:deploymentId', `Get an invoice by its id${MARKUP}`],
    ['secrets', `Key of the tax service${MARKUP}`],
  ])('the markup is there to read in %s', async (path, text) => {
    await tab.visit(fill(`${BASES.SERVER_TABS}/${path}`));
    await expect.poll(() => page.locator('main').innerText(), { timeout: 30_000 }).toContain(text);
  });

  test('an operator can grant themselves the playground, where markup in a result is text', async () => {
    await tab.visit(fill(`${BASES.SERVER_TABS}/playground?tool=invoices.get`));
    await page.getByLabel('id', { exact: true }).fill('INV-9');
    await tab.press('Run');
    await tab.press('Grant me access');
    await tab.press('Grant me access');
    await tab.see('Access granted');
    await tab.press('Run');
    expect(JSON.parse(await tab.read('Data')).customer).toBe(`Example Ltd${MARKUP}`);
    expect(await tab.read('UI block: markdown')).toContain(MARKUP);
    expect(await tab.read('Rules')).toContain(MARKUP);
    expect(await findFaults()).toEqual([]);

    await page.getByLabel('Tool', { exact: true }).selectOption('invoices.void');
    await tab.press('Run');
    await tab.see(`Month-end close${MARKUP}`);
  });

  test.each([
    ['/tenants/:tenantId/sinks', 'Add sink'],
    ['/tenants/:tenantId/audit', 'Export'],
    ['/tenants/:tenantId/servers/:serverId/tokens', 'Create token'],
    ['/tenants/:tenantId/servers/:serverId/settings', 'Delete'],
  ])('the dialog of %s passes axe', async (path, button) => {
    await tab.visit(fill(path));
    await tab.press(button);
    expect(await findFaults('dialog')).toEqual([]);
  });

  test('with nothing in it, each page says so', async () => {
    const tenantId = await stack.createTenant('empty');
    const silent = [];
    async function visitAll(base, values) {
      const own = PAGES.filter((path) => path.startsWith(base) && /^\/[\w-]+$/.test(path.slice(base.length)));
      for (const path of own) {
        await tab.visit(fill(path, values));
        if ((await page.locator('.empty, .steps').count()) === 0) silent.push(path.slice(base.length));
      }
    }
    await visitAll(BASES.TENANT_PAGES, { tenantId });
    const { id: serverId } = bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, { name: 'new' }));
    await visitAll(BASES.SERVER_TABS, { tenantId, serverId });
    // A log starts with its tenant's creation, and a server always has settings.
    expect(silent).toEqual(['/audit', '/settings']);
  });

  test.each(['/nowhere', '/tenants/:tenantId/nowhere', '/tenants/:tenantId/servers/:serverId/nowhere'])(
    '%s says that it is no page',
    async (path) => {
      await tab.visit(fill(path));
      expect(await page.locator('main').innerText()).toContain('Nothing is at this address');
    },
  );
});
