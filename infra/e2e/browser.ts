import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type Page } from 'playwright-core';
import { TEST_STORES } from './stack.ts';

/** `npm test` needs nothing but Node, so browser tests run under `npm run test:services`. */
export const USES_BROWSER = TEST_STORES !== undefined;

function findChromium(): string {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const paths = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const path = process.env.TEST_CHROMIUM ?? paths.find(existsSync);
  if (!path) throw new Error('Browser tests need Chromium: put it on PATH, or name it in TEST_CHROMIUM.');
  return path;
}

export function launchBrowser(): Promise<Browser> {
  // No name resolves, so neither a page nor the browser itself can reach past the loopback address.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  return chromium.launch({ executablePath: findChromium(), args });
}

/** A page with cookies of its own. `violations` gathers what its content security policy refused. */
export async function openPage(browser: Browser): Promise<Page & { violations: string[] }> {
  const page = await browser.newPage();
  const violations: string[] = [];
  page.on('console', (message) => {
    if (message.text().includes('Content Security Policy')) violations.push(message.text());
  });
  return Object.assign(page, { violations });
}
