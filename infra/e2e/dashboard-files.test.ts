import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { printRoutes } from './dashboard-types.ts';
import { bodyOf, send } from './http.ts';
import { startStack } from './stack.ts';

const stack = await startStack();
afterAll(() => stack.close());

const page = await send('GET', stack.url);
const assets = [...page.text.matchAll(/"(assets\/[^"]+)"/g)].map(([, path]) => `${stack.url}/${path}`);

test('the types that the dashboard is checked against are those of openapi.json', async () => {
  const document = bodyOf(await stack.api('GET', '/openapi.json'));
  await expect(printRoutes(document)).toMatchFileSnapshot('../../dashboard/src/api/routes.ts');
});

test('every address of the dashboard gives the same page, which may run no inline script and reach no other host', async () => {
  const deep = await send('GET', `${stack.url}/app/tenants/1/servers?search=x`);
  expect(deep.text).toBe(page.text);
  expect(page.headers.get('cache-control')).toBe('no-cache');
  const directives = page.headers.get('content-security-policy').split('; ');
  expect(directives).toEqual(expect.arrayContaining(["default-src 'none'", "frame-ancestors 'none'"]));
  expect(directives.filter((directive) => !/^[a-z-]+ '(self|none|script)'$/.test(directive))).toEqual([]);
});

test('assets have hashed names, are cached for good and come compressed', async () => {
  expect(assets).toHaveLength(3);
  for (const url of assets) {
    expect(url).toMatch(/-\w{8}\.\w+$/);
    for (const encoding of ['br', 'gzip']) {
      const { headers } = await send('GET', url, { headers: { 'accept-encoding': encoding } });
      expect(headers.get('content-encoding')).toBe(encoding);
      expect(headers.get('cache-control')).toContain('immutable');
      expect(headers.get('vary')).toMatch(/accept-encoding/i);
    }
  }
});

test('the script is under 250 kB gzipped, and loads no other', async () => {
  const scripts = await Promise.all(assets.filter((url) => url.endsWith('.js')).map((url) => send('GET', url)));
  expect(scripts.map(({ status }) => status)).toEqual([200]);
  expect(gzipSync(scripts[0].text).length).toBeLessThan(250_000);
  expect(scripts[0].text).not.toMatch(/\bimport\s*[("{]/);
});

test.each(['/api/v1/nothing', '/api', '/mcp', '/mcp/a/b', '/tenants', '/assets/gone.js', '/assets/..%2findex.html'])(
  '%s stays a JSON 404',
  async (path) => {
    const { status, body } = await send('GET', stack.url + path, { headers: { accept: 'text/html' } });
    expect([status, body.code]).toEqual([404, 'not_found']);
  },
);

test('behind a proxy that adds a path, the page looks for its files and the API there', async () => {
  await stack.restart('SIGTERM', { FUSEGATE_PUBLIC_URL: 'https://example.com/gate' });
  expect((await send('GET', stack.url)).text).toContain('<base href="/gate/" />');
});
