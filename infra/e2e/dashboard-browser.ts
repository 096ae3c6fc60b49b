// Drives the dashboard as a person does: by role and label.
import type { Browser, Locator, Page } from 'playwright-core';
import { PASSWORD } from './people.ts';
import type { Stack } from './stack.ts';

const WAIT_MS = 30_000;

export interface Tab extends AsyncDisposable {
  page: Page;
  /** What was thrown in the page, or refused by its content security policy. */
  faults: string[];
  /** A path of the dashboard. Resolves once nothing is loading. */
  visit(path: string): Promise<void>;
  /** Presses a button that no dialog covers. */
  press(name: string, within?: Locator): Promise<void>;
  follow(name: string, within?: Locator): Promise<void>;
  row(text: string): Locator;
  see(text: string | RegExp): Promise<void>;
  /** The text of a box that can be copied. */
  read(label: string): Promise<string>;
}

export async function openTab(browser: Browser, stack: Stack): Promise<Tab> {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  context.setDefaultTimeout(WAIT_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
  });
  return {
    page,
    faults,
    async visit(path) {
      await page.goto(`${stack.url}/app${path}`);
      await page.locator('main:has(h1, [role=alert]):not(:has([aria-label=Loading]))').waitFor();
    },
    press: (name, within) =>
      (within ?? page)
        .getByRole('button', { name, exact: true })
        .and(page.locator('dialog[open] *, body:not(:has(dialog[open])) *'))
        .click(),
    follow: (name, within) => (within ?? page).getByRole('link', { name, exact: true }).first().click(),
    row: (text) => page.getByRole('row').filter({ hasText: text }),
    see: (text) => page.getByText(text).first().waitFor(),
    read: (label) => page.getByRole('figure', { name: label, exact: true }).innerText(),
    [Symbol.asyncDispose]: () => context.close(),
  };
}

/** Opens the link that a first start printed, or an invitation, and ends in the dashboard. */
export async function createAccount({ page }: Tab, link: string, name: string, email?: string): Promise<void> {
  await page.goto(link);
  await page.getByLabel('Your name').fill(name);
  if (email) await page.getByLabel('E-mail').fill(email);
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
  await page.getByRole('navigation', { name: 'Main' }).waitFor();
}

export function findSetupLink(stack: Stack): string {
  return /http\S+\/auth\/setup\S+/.exec(stack.node.output())?.[0] ?? '';
}
