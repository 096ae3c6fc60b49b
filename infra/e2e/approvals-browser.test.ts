import { expect, test } from 'vitest';
import { launchBrowser, USES_BROWSER } from './browser.ts';
import { withTools } from './bundles.ts';
import { waitingId } from './call-approvals.ts';
import { openTab } from './dashboard-browser.ts';
import { startBackend } from './loopback.ts';
import { addPerson, PASSWORD } from './people.ts';
import { startStack } from './stack.ts';

test.runIf(USES_BROWSER)(
  "an admin follows the agent's link, reads the arguments, approves one call and denies another",
  { timeout: 120_000 },
  async () => {
    await using stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
    await using receiver = await startBackend();
    await using browser = await launchBrowser();
    const server = await stack.deploy(
      withTools(`f.mutation('mail.send').withString('to', 'Address').withString('text', 'Body').handle(() => 'sent')`),
    );
    const { email } = await addPerson(stack, server.tenantId, 'admin');
    const tenant = `/tenants/${server.tenantId}`;
    async function signIn({ page }, link, address = email) {
      await page.goto(link);
      await page.getByLabel('E-mail').fill(address);
      await page.getByLabel('Password').fill(PASSWORD);
      await page.keyboard.press('Enter');
    }

    await using setup = await openTab(browser, stack);
    await signIn(setup, `${stack.url}/app${tenant}/servers/${server.id}/policy`);
    await setup.press('Require approval');
    await setup.page.getByLabel('If they').selectOption({ label: 'Are not read-only' });
    await setup.press('Add');
    await setup.see('Admin or higher');
    await setup.follow('Call approvals');
    await setup.press('Set webhook');
    await setup.page.getByLabel('URL').fill(receiver.url);
    await setup.press('Save');
    expect(await setup.read('signing secret')).toMatch(/^whsec_/);

    const args = { text: '<img src=x id=planted> שלום לך 12, 34 א\u200b', to: 'pay@\u202emoc.elpm\u0430xe' };
    const link = /^http\S+$/m.exec((await server.call('mail_send', args)).content[0].text)[0];
    const unwanted = { to: 'all@example.com', text: 'Hello' };
    waitingId(await server.call('mail_send', unwanted));
    await expect.poll(() => receiver.requests.length, { timeout: 30_000 }).toBe(2);

    await using user = await openTab(browser, stack);
    await signIn(user, link, (await addPerson(stack, server.tenantId)).email);
    await user.see('This link is for an approver');
    expect(await user.read('link')).toBe(link);

    // The link leads through the sign-in and back.
    await using tab = await openTab(browser, stack);
    const { page } = tab;
    await signIn(tab, link);
    const shown = await tab.read('Arguments');
    expect(shown).toContain('"pay@\\u202emoc');
    expect(JSON.parse(shown)).toEqual(args);
    expect(await page.locator('mark').allInnerTexts()).toEqual(['\\u200b', '\\u202e']);
    expect(await page.locator('#planted').count()).toBe(0);
    await page.getByRole('link', { name: 'Call approvals 2 waiting' }).waitFor();
    await page.getByLabel('Show every character beyond ASCII').check();
    expect(await tab.read('Arguments')).toContain('elpm\\u0430xe');
    await tab.press('Approve');
    await tab.press('Approve');
    await tab.see('Tell the agent to go on');
    await page.getByRole('button', { name: 'Withdraw the approval' }).waitFor();
    expect(await page.getByRole('figure').count()).toBe(0);
    expect((await server.call('mail_send', args)).content[0].text).toBe('sent');

    await tab.follow('Call approvals 1 waiting');
    await tab.follow('Review');
    await tab.press('Deny');
    await page.getByLabel('Reason').fill('Not to everyone');
    await tab.press('Deny');
    await tab.see('Denied by');
    expect((await server.call('mail_send', unwanted)).content[0].text).toContain('Not to everyone');
    await tab.follow('Call approvals');
    await tab.see('No call is waiting');
    expect([...setup.faults, ...tab.faults]).toEqual([]);
  },
);
