// Connectors on popular libraries, bundled by our CLI's bundler and deployed, against loopback stand-ins.
import { exportJWK, exportPKCS8, generateKeyPair, jwtDecrypt, jwtVerify, SignJWT } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { startBackend } from './loopback.ts';
import { startStack } from './stack.ts';

let stack, tenantId;
beforeAll(async () => {
  stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  tenantId = await stack.createTenant();
});
afterAll(() => stack.close());

/** Deploys one tool, whose handler finds its backend at `base`. Gives the function that calls it. */
async function deploy({ prelude, handler, url = 'unused', secrets }) {
  const { source } = withTools(`f.query('run').withOptionalString('text').handle(async ({ text }) => {
    const base = sdk.requireCredential('API_URL');
    ${handler}
  })`);
  const server = await stack.deploy({ source: prelude + source }, { tenantId, secrets: { API_URL: url, ...secrets } });
  return async (text) => {
    const { content, isError } = await server.call('run', { text });
    if (isError) throw new Error(content[0].text);
    return JSON.parse(content[0].text);
  };
}

function fail(response, status, body, headers) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

test('ky retries, sends JSON, runs hooks, reports HTTP errors and times out', async () => {
  let attempts = 0;
  await using backend = await startBackend(({ url, body, headers }, response) => {
    if (url === '/slow') return new Promise(() => {});
    if (url === '/missing') return fail(response, 404, { reason: 'gone' });
    return ++attempts === 1 ? fail(response, 503, {}) : { url, sent: JSON.parse(body), hook: headers['x-hook'] };
  });
  const run = await deploy({
    url: backend.url,
    prelude: `import ky from 'ky';`,
    handler: `
      const api = ky.create({ baseUrl: base, retry: { delay: () => 1 },
        hooks: { beforeRequest: [({ request }) => void request.headers.set('x-hook', 'ran')] } });
      return [
        await api.put('items', { json: { text }, searchParams: { q: 'a b' } }).json(),
        await api.get('missing').catch((error) => [error.name, error.response.status, error.data]),
        await api.get('slow', { timeout: 20 }).catch((error) => error.name),
      ];`,
  });
  expect(await run('é')).toEqual([
    { url: '/items?q=a+b', sent: { text: 'é' }, hook: 'ran' },
    ['HTTPError', 404, { reason: 'gone' }],
    'TimeoutError',
  ]);
  expect(attempts).toBe(2);
});

test('axios sends Basic credentials and a file, reads bytes, reports HTTP errors and times out', async () => {
  await using backend = await startBackend(async ({ url, body, headers }, response) => {
    if (url === '/slow') return new Promise(() => {});
    if (url === '/missing') return fail(response, 404, { reason: 'gone' });
    if (url === '/logo') return response.writeHead(200).end(Buffer.of(137, 0, 255));
    if (url !== '/upload') return { url, authorization: headers.authorization, sent: JSON.parse(body) };
    const form = await new Response(body, { headers }).formData();
    return [form.get('note'), form.get('file').name, await form.get('file').text()];
  });
  const run = await deploy({
    url: backend.url,
    prelude: `import axios from 'axios';`,
    handler: `
      const api = axios.create({ baseURL: base, auth: { username: 'ada', password: 'pw' } });
      return [
        (await api.post('/items', { text }, { params: { page: 2 } })).data,
        (await api.postForm('/upload', { note: text, file: new File(['a,b'], 'rows.csv') })).data,
        [...new Uint8Array((await api.get('/logo', { responseType: 'arraybuffer' })).data)],
        await api.get('/missing').catch(({ response }) => [response.status, response.data]),
        await api.get('/slow', { timeout: 20 }).catch((error) => error.code),
      ];`,
  });
  expect(await run('é')).toEqual([
    { url: '/items?page=2', authorization: `Basic ${btoa('ada:pw')}`, sent: { text: 'é' } },
    ['é', 'rows.csv', 'a,b'],
    [137, 0, 255],
    [404, { reason: 'gone' }],
    'ETIMEDOUT',
  ]);
});

test('jose verifies against a remote key set, signs with a PEM key and encrypts', async () => {
  const issuer = await generateKeyPair('ES256');
  const service = await generateKeyPair('RS256', { extractable: true });
  const recipient = await generateKeyPair('ECDH-ES+A256KW');
  await using backend = await startBackend(async ({ url }) =>
    url === '/jwks' ? { keys: [await exportJWK(issuer.publicKey)] } : exportJWK(recipient.publicKey),
  );
  const run = await deploy({
    url: backend.url,
    secrets: { PRIVATE_KEY: await exportPKCS8(service.privateKey) },
    prelude: `import * as jose from 'jose';`,
    handler: `
      const keys = jose.createRemoteJWKSet(new URL('/jwks', base));
      const { payload, code } = await jose.jwtVerify(text, keys).catch((error) => ({ code: error.code }));
      if (code) return { code };
      const own = await jose.importPKCS8(sdk.requireCredential('PRIVATE_KEY'), 'RS256');
      const theirs = await jose.importJWK(await (await fetch(base + '/key')).json(), 'ECDH-ES+A256KW');
      return {
        signed: await new jose.SignJWT(payload).setProtectedHeader({ alg: 'RS256' }).sign(own),
        sealed: await new jose.EncryptJWT(payload).setProtectedHeader({ alg: 'ECDH-ES+A256KW', enc: 'A256GCM' }).encrypt(theirs),
      };`,
  });
  const sign = (key) => new SignJWT({ sub: 'ada' }).setProtectedHeader({ alg: 'ES256' }).sign(key);

  const { signed, sealed } = await run(await sign(issuer.privateKey));
  expect((await jwtVerify(signed, service.publicKey)).payload).toEqual({ sub: 'ada' });
  expect((await jwtDecrypt(sealed, recipient.privateKey)).payload).toEqual({ sub: 'ada' });
  const stranger = await generateKeyPair('ES256');
  expect(await run(await sign(stranger.privateKey))).toEqual({ code: 'ERR_JWS_SIGNATURE_VERIFICATION_FAILED' });
});

test("zod parses a backend's answer", async () => {
  await using backend = await startBackend(({ url }) =>
    url === '/good'
      ? { site: 'https://bücher.example/', cents: '12', logo: 'AAEC' }
      : { site: 'no', cents: 'x', logo: '*' },
  );
  const run = await deploy({
    url: backend.url,
    prelude: `import * as z from 'zod';
      const Shop = z.object({ site: z.url({ normalize: true }), cents: z.coerce.number(), logo: z.base64() });`,
    handler: `
      const { data, error } = Shop.safeParse(await (await fetch(base + text)).json());
      return data ?? error.issues.map(({ path }) => path[0]);`,
  });
  expect(await run('/good')).toEqual({ site: 'https://xn--bcher-kva.example/', cents: 12, logo: 'AAEC' });
  expect(await run('/bad')).toEqual(['site', 'cents', 'logo']);
});

test('Day.js works across time zones', async () => {
  const run = await deploy({
    prelude: `import dayjs from 'dayjs'; import utc from 'dayjs/plugin/utc'; import timezone from 'dayjs/plugin/timezone';
      dayjs.extend(utc); dayjs.extend(timezone);`,
    handler: `return [0, 1].map((days) => dayjs.utc(text).add(days, 'day').tz('Europe/Berlin').format('ddd D MMM HH:mm Z'));`,
  });
  expect(await run('2026-03-28T12:00:00Z')).toEqual(['Sat 28 Mar 13:00 +01:00', 'Sun 29 Mar 14:00 +02:00']);
});

test("Octokit speaks GitHub's REST and GraphQL", async () => {
  await using backend = await startBackend(({ url, body }, response) => {
    if (url === '/graphql') return { data: { viewer: JSON.parse(body).variables } };
    if (url === '/repos/acme/a%20b/issues')
      return fail(response, 201, JSON.parse(body), { 'x-ratelimit-remaining': '9' });
    return fail(response, 404, { message: 'Not Found' });
  });
  const run = await deploy({
    url: backend.url,
    secrets: { GITHUB_TOKEN: 'token-of-the-stand-in' },
    prelude: `import { Octokit } from '@octokit/core';`,
    handler: `
      const github = new Octokit({ baseUrl: base, auth: sdk.requireCredential('GITHUB_TOKEN') });
      const made = await github.request('POST /repos/{owner}/{repo}/issues', { owner: 'acme', repo: 'a b', title: text });
      return [
        [made.status, made.data, made.headers['x-ratelimit-remaining']],
        await github.graphql('query ($login: String!) { viewer { login } }', { login: 'ada' }),
        await github.request('GET /nothing').catch((error) => [error.status, error.message]),
      ];`,
  });
  expect(await run('Bug')).toEqual([[201, { title: 'Bug' }, '9'], { viewer: { login: 'ada' } }, [404, 'Not Found']]);
  expect(backend.requests[0].headers.authorization).toBe('token token-of-the-stand-in');
});
