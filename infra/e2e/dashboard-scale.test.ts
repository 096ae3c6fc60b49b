import { expect, test } from 'vitest';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { createAccount, findSetupLink, openTab } from './dashboard-browser.ts';
import { bodyOf } from './http.ts';
import { startStack } from './stack.ts';

test.runIf(USES_BROWSER)(
  'of 1,000 servers, the list reads one page, and a search finds the oldest',
  { timeout: 180_000 },
  async () => {
    await using stack = await startStack();
    await using browser = await launchBrowser();
    await using tab = await openTab(browser, stack);
    const tenant = `/tenants/${await stack.createTenant()}`;
    const create = async (name) => bodyOf(await stack.api('POST', `${tenant}/servers`, { name }));
    await create('the oldest');
    for (let batch = 0; batch < 111; batch++) {
      await Promise.all(Array.from({ length: 9 }, (_, index) => create(`server ${batch}-${index}`)));
    }
    await createAccount(tab, findSetupLink(stack), 'Operator', 'operator@example.com');
    await tab.visit('/account/profile');

    const asked = [];
    tab.page.on('request', (request) => asked.push(new URL(request.url()).pathname.split(`/api/v1${tenant}/`)[1]));
    const rows = tab.page.locator('tbody tr').filter({ hasText: 'None' });
    await tab.visit(`${tenant}/servers`);
    await rows.nth(49).waitFor();
    // The sidebar counts waiting calls on every page.
    expect(asked.filter((path) => path && path !== 'call-approvals')).toEqual(['servers', 'usage/health']);
    await tab.press('Show more');
    await rows.nth(99).waitFor();
    expect(await rows.count()).toBe(100);

    await tab.page.getByLabel('Search by name').fill('oldest');
    await tab.follow('the oldest');
    await tab.page.goBack();
    expect(await tab.page.getByLabel('Search by name').inputValue()).toBe('oldest');
  },
);
