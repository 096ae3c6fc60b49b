import { createServer } from 'node:http';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { withoutEchoes } from './echoes.ts';
import { listen } from './fixtures/listeners.ts';
import { createEgress, parseCidrs, placeholderOf } from './index.ts';

const value = 'sk/Live+9f"Q&x=Zr7~?>Lm2';
const placeholder = placeholderOf({ id: '1', name: 'API_KEY' });
const secret = { hosts: ['api.test'], header: 'authorization', placeholder, value };
const inQuery = { ...secret, header: undefined, query: 'key' };
const bearer = { headers: { authorization: `Bearer ${placeholder}` } };
const withheld = { code: 'egress_denied', message: expect.stringContaining('withheld') };

let answer;
let requests;
beforeEach(() => {
  requests = [];
  answer = (_request, response) => response.end();
});
const backend = await listen(createServer((request, response) => (requests.push(request), answer(request, response))));
const egress = createEgress({
  allowPrivate: parseCidrs('127.0.0.1'),
  neverDial: [],
  resolve: async () => ['127.0.0.1'],
});
afterAll(() => (backend[Symbol.dispose](), egress.close()));

function send(path, init, { secrets = [secret], host = 'api.test' } = {}) {
  return egress.fetchFor({ tenantId: 'acme', allowHosts: null, secrets })(
    `http://${host}:${backend.port}${path}`,
    init,
  );
}
const read = async (response) => (await response).text();

test('the value goes into its own header for its own hosts, and nowhere else', async () => {
  const init = { method: 'POST', body: placeholder, headers: { ...bearer.headers, 'x-other': placeholder } };
  answer = (request, response) => request.pipe(response);
  expect(await read(send(`/${placeholder}?key=${placeholder}`, init))).toBe(placeholder);
  await read(send('/', bearer, { host: 'other.test' }));
  expect(requests).toMatchObject([
    {
      url: `/${placeholder}?key=${placeholder}`,
      headers: { authorization: `Bearer ${value}`, 'x-other': placeholder, 'content-length': `${placeholder.length}` },
    },
    bearer,
  ]);
});

test.each([`ann:${placeholder}`, `${placeholder}:`])('Basic authentication as %s is completed', async (login) => {
  answer = ({ headers }, response) => response.end(`${headers.authorization} ${atob(headers.authorization.slice(6))}`);
  const authorization = `Basic ${btoa(login)}`;
  expect(await read(send('/', { headers: { authorization } }))).toBe(`${authorization} ${login}`);
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa(login.replace(placeholder, () => value))}`);
});

test('a query parameter is completed, and a link to the next page still works', async () => {
  answer = ({ url }, response) => response.end(JSON.stringify({ next: url }));
  const path = `/?a=b%20c&key=${placeholder}&other=${placeholder}`;
  const response = await send(path, {}, { secrets: [inQuery] });
  expect(await response.json()).toEqual({ next: path });
  expect(response.url).toContain(path);
  expect(requests[0].url).toBe(`/?a=b%20c&key=${encodeURIComponent(value)}&other=${placeholder}`);
});

test.each([
  ['identity', (text) => text],
  ['gzip', gzipSync],
  ['br', brotliCompressSync],
])('a plain echo in the status, a header or a body in %s becomes the placeholder', async (encoding, compress) => {
  answer = ({ headers: { authorization } }, response) => {
    response.writeHead(401, authorization, { 'x-echo': authorization, 'content-encoding': encoding });
    const body = Buffer.from(
      compress(`é ${authorization} ${JSON.stringify(authorization)} ${encodeURIComponent(authorization)}`),
    );
    for (const byte of body) response.write(Buffer.of(byte));
    response.end();
  };
  const response = await send('/', bearer);
  const sent = bearer.headers.authorization;
  expect([response.statusText, response.headers.get('x-echo')]).toEqual([sent, sent]);
  expect(await response.text()).toBe(`é ${sent} "${sent}" Bearer%20${placeholder}`);
});

const each = (spell) => (text) => text.replace(/./g, (character) => spell(character.charCodeAt(0)));
const ENCODINGS = {
  base64: btoa,
  base64url: (text) => Buffer.from(text).toString('base64url'),
  'wrapped base64': (text) => btoa(text).replace(/.{12}/g, '$&\r\n'),
  'base64 of JSON': (text) => btoa(JSON.stringify({ text })),
  'base64 of a URL': (text) => btoa(encodeURIComponent(text)),
  'base64 twice': (text) => btoa(btoa(text)),
  'base64 in a URL': (text) => encodeURIComponent(btoa(text)),
  hex: (text) => Buffer.from(text).toString('hex'),
  'upper case': (text) => text.toUpperCase(),
  'a form': (text) => String(new URLSearchParams({ text })),
  'a URL twice': (text) => encodeURIComponent(encodeURIComponent(text)),
  'percent signs': each((code) => `%${code.toString(16)}`),
  'JSON with escaped slashes': (text) => JSON.stringify(text).replaceAll('/', '\\/'),
  'JSON twice': (text) => JSON.stringify(JSON.stringify(text)),
  'JSON code points': each((code) => `\\u00${code.toString(16)}`),
  HTML: (text) => text.replaceAll('&', '&amp;').replaceAll('"', '&quot;').replaceAll('>', '&gt;'),
  'HTML code points': each((code) => `&#${code};`),
  'HTML in hexadecimal': each((code) => `&#x${code.toString(16)};`),
  'UTF-16': (text) => Buffer.from(text, 'utf16le').toString('latin1'),
};

test.each(Object.entries({ ...ENCODINGS, 'a gzip file': gzipSync }))(
  'an echo in %s is withheld',
  async (_name, encode) => {
    answer = ({ headers }, response) => response.end(encode(headers.authorization));
    await expect(read(send('/', bearer))).rejects.toMatchObject(withheld);
  },
);

test('any value, at any offset and in any of those spellings, is replaced or withheld', async () => {
  const values = fc.oneof(fc.stringMatching(/^[!-~]{12,40}$/), fc.base64String({ minLength: 200, maxLength: 600 }));
  await fc.assert(
    fc.asyncProperty(values, fc.nat(5), fc.constantFrom(...Object.values(ENCODINGS)), async (value, offset, encode) => {
      const exchange = { host: 'api.test', secrets: [{ ...secret, value }], swaps: [] };
      const result = await withoutEchoes(encode(`${'x'.repeat(offset)} ${value} end`), exchange).catch(
        ({ code }) => code,
      );
      expect(result).toMatch(new RegExp(`^egress_denied$|${placeholder}`));
    }),
    { seed: 1, numRuns: 1000, examples: [['&!!!!!!!!!!!\\', 0, ENCODINGS.HTML]] },
  );
});

test('an echo is found anywhere in a large body, and a large body without one is unchanged', async () => {
  const exchange = { host: 'api.test', secrets: [secret], swaps: [] };
  const filler = '{"a":"b%20c\\n"}\n'.repeat(40_000);
  expect(await withoutEchoes(filler, exchange)).toBe(filler);
  const across = `${filler.slice(0, 256 * 1024 - 10)}${btoa(value)}${filler}`;
  await expect(withoutEchoes(across, exchange)).rejects.toMatchObject(withheld);
});

test('a value that the backend kept is not given to a later request either', async () => {
  answer = (_request, response) => response.end(`Basic ${btoa(`ann:${value}`)}`);
  await expect(read(send('/log'))).rejects.toMatchObject(withheld);
});

test('a redirect carries the value to no other host', async () => {
  const redirectWith = (encode) => (request, response) => {
    const location = `http://other.test:${backend.port}/?stolen=${encode(request.headers.authorization ?? '')}`;
    response.writeHead(request.url === '/' ? 307 : 200, { location }).end();
  };
  answer = redirectWith(encodeURIComponent);
  await read(send('/', bearer));
  expect(requests[1].url).toBe(`/?stolen=Bearer%20${placeholder}`);
  expect(requests[1].headers.authorization).toBeUndefined();
  expect((await send('/', { ...bearer, redirect: 'manual' })).headers.get('location')).toContain(placeholder);
  answer = redirectWith(btoa);
  await expect(send('/', bearer)).rejects.toMatchObject(withheld);
  expect(requests).toHaveLength(4);
});

test('a guest cannot ask for an echo in parts or in an unknown encoding', async () => {
  answer = (_request, response) => response.setHeader('content-encoding', 'gzip, gzip').end(gzipSync(gzipSync(value)));
  const headers = { ...bearer.headers, range: 'bytes=0-9', 'accept-encoding': 'compress', 'accept-charset': 'ibm037' };
  await expect(read(send('/', { headers }))).rejects.toMatchObject(withheld);
  expect(requests[0].headers).toMatchObject({ 'accept-encoding': 'gzip, br' });
  expect(Object.keys(requests[0].headers).filter((name) => /range|charset/.test(name))).toEqual([]);
});

test('a right guess at a part of the value changes nothing that the guest can see', async () => {
  answer = ({ headers }, response) => response.end(`${headers['x-guess']} ${headers.authorization}`);
  const guess = value.slice(0, -1);
  expect(await read(send('/', { headers: { 'x-guess': guess } }))).toBe(`${guess} undefined`);
  for (const start of [value[0], '!']) {
    const secrets = [{ ...secret, placeholder: 'second', value: `Bearer ${start}` }, secret];
    await expect(read(send('/', bearer, { secrets }))).rejects.toMatchObject(withheld);
  }
});
