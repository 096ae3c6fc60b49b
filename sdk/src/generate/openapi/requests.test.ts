import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { json, load, object, single, string } from '../fixtures/load.ts';

const BASE = 'https://api.invalid/v1';
const LIST = ['a b', 'c,d'];
const MAP = { r: 1, g: 'x&y' };

describe('parameters', () => {
  test.each([
    ['path', 'simple', false, LIST, '/at/a%20b,c%2Cd'],
    ['path', 'simple', true, MAP, '/at/r=1,g=x%26y'],
    ['path', 'label', false, LIST, '/at/.a%20b,c%2Cd'],
    ['path', 'label', true, MAP, '/at/.r=1.g=x%26y'],
    ['path', 'matrix', false, MAP, '/at/;v=r,1,g,x%26y'],
    ['path', 'matrix', true, LIST, '/at/;v=a%20b;v=c%2Cd'],
    ['query', undefined, undefined, LIST, '/at?v=a%20b&v=c%2Cd'],
    ['query', 'form', false, LIST, '/at?v=a%20b,c%2Cd'],
    ['query', 'form', true, MAP, '/at?r=1&g=x%26y'],
    ['query', 'spaceDelimited', undefined, ['a', 'b'], '/at?v=a%20b'],
    ['query', 'pipeDelimited', false, ['a', 'b'], '/at?v=a%7Cb'],
    ['query', 'deepObject', true, { r: { g: [1] } }, '/at?v%5Br%5D%5Bg%5D%5B0%5D=1'],
  ])('in the %s, style %s, explode %s', async (place, style, explode, value, sent) => {
    const schema = { type: Array.isArray(value) ? 'array' : 'object' };
    const parameters = [{ name: 'v', in: place, style, explode, schema }];
    const { send } = await load(single('get', place === 'path' ? '/at/{v}' : '/at', { parameters }));
    expect((await send('run', { v: value })).url).toBe(BASE + sent);
  });

  test("a path's parameters are inherited, overridden, and renamed only where two share a name", async () => {
    const shared = [
      { name: 'id', in: 'path', schema: string },
      { name: 'size', in: 'query', schema: string },
    ];
    const parameters = [
      { name: 'size', in: 'query', schema: { type: 'integer', maximum: 9 } },
      { name: 'id', in: 'query', schema: string },
      { name: 'filter', in: 'query', ...json({ type: 'object' }) },
      { name: 'X-Trace', in: 'header', schema: { type: 'array', items: string } },
      { name: 'Host', in: 'header', schema: string },
      { name: 'theme', in: 'cookie', schema: string },
    ];
    const { send } = await load({
      paths: { '/a/{id}/{b}': { parameters: shared, get: { operationId: 'run', parameters } } },
    });
    const args = { id: '1', b: '2', query_id: '3', size: 0, filter: { a: 1 }, 'X-Trace': ['p', 'q'], theme: 'a;b' };
    const request = await send('run', args);
    expect(request.url).toBe(`${BASE}/a/1/2?size=0&id=3&filter=%7B%22a%22%3A1%7D`);
    expect(Object.fromEntries(request.headers)).toMatchObject({ 'x-trace': 'p,q', cookie: 'theme=a%3Bb' });
    await expect(send('run', { ...args, size: 10 })).rejects.toThrow('validation_error');
    await expect(send('run', { ...args, Host: 'x' })).rejects.toThrow('validation_error');
    await expect(send('run', { ...args, 'X-Trace': ['a\r\nb: c'] })).rejects.toThrow('one line');
  });

  test('a path value is refused, or arrives as exactly one segment', async () => {
    const { send, requests } = await load(single('delete', '/files/{name}/meta', {}));
    for (const name of ['', '.', '..', '../x', 'x/..', '..\\x', '..;']) {
      await expect(send('run', { name })).rejects.toThrow('INVALID_ARGUMENT');
    }
    expect(requests).toEqual([]);
    const text = fc.string({
      unit: fc.constantFrom('a', '.', '%2e', '/', '\\', '?', '#', 'é', ' ', '\t', '{name}'),
      minLength: 1,
    });
    await fc.assert(
      fc.asyncProperty(text, async (name) => {
        fc.pre(!name.split(/[/\\]/).some((part) => part === '.' || part === '..'));
        const { url } = await send('run', { name });
        expect(url.split('/').slice(3).map(decodeURIComponent)).toEqual(['v1', 'files', name, 'meta']);
      }),
      { seed: 1 },
    );
  });
});

describe('bodies', () => {
  const pet = object(
    { id: { type: 'integer', readOnly: true }, name: string, age: { type: ['integer', 'null'] } },
    { required: ['id', 'name'] },
  );

  test("an object's writable fields are the inputs", async () => {
    const { send } = await load(single('post', '/pets', { requestBody: json(pet) }));
    const request = await send('run', { name: 'Rex', age: null });
    expect([request.headers.get('content-type'), await request.json()]).toEqual([
      'application/json',
      { name: 'Rex', age: null },
    ]);
    await expect(send('run', {})).rejects.toThrow('name');
    await expect(send('run', { name: 'Rex', id: 1 })).rejects.toThrow('validation_error');
  });

  test('a body whose field is named like a parameter is one input', async () => {
    const requestBody = { content: { 'application/merge-patch+json': { schema: pet } } };
    const { send } = await load(single('patch', '/pets/{name}', { requestBody }));
    const request = await send('run', { name: 'Rex', body: { name: 'Max' } });
    expect([request.url, request.headers.get('content-type'), await request.json()]).toEqual([
      `${BASE}/pets/Rex`,
      'application/merge-patch+json',
      { name: 'Max' },
    ]);
  });

  test('allOf is merged, and oneOf requires what all its members do', async () => {
    const kinds = [
      object({ kind: { const: 'cat' }, lives: string }, { required: ['kind', 'lives'] }),
      object({ kind: { const: 'dog' } }, { required: ['kind'] }),
    ];
    const { tester } = await load(single('post', '/pets', { requestBody: json({ allOf: [pet, { oneOf: kinds }] }) }));
    expect(tester.listTools()[0].inputSchema).toMatchObject({
      properties: { name: string, lives: string, kind: { enum: ['cat', 'dog'] } },
      required: ['name', 'kind'],
    });
  });

  test('a form', async () => {
    const schema = object({ To: string, Tags: { type: 'array' }, Meta: { type: 'object' }, Deep: { type: 'object' } });
    const content = { 'application/x-www-form-urlencoded': { schema, encoding: { Deep: { style: 'deepObject' } } } };
    const { send } = await load(single('post', '/sms', { requestBody: { content } }));
    const request = await send('run', { To: '+1 5', Tags: ['a', 'b'], Meta: { a: 1 }, Deep: { b: 2 } });
    expect([...(await request.formData())]).toEqual([
      ['To', '+1 5'],
      ['Tags', 'a'],
      ['Tags', 'b'],
      ['Meta', '{"a":1}'],
      ['Deep[b]', '2'],
    ]);
  });

  test('multipart, with files as text or base64', async () => {
    const file = { type: 'string', format: 'binary' };
    const content = {
      'multipart/form-data': { schema: object({ note: string, pages: { type: 'array', items: file } }) },
    };
    const { send } = await load(single('post', '/scans', { requestBody: { content } }));
    const form = await (
      await send('run', { note: 'hi', pages: ['é', { base64: '/wA=', filename: 'a.png' }] })
    ).formData();
    const [text, image] = form.getAll('pages');
    expect([form.get('note'), await text.text(), image.name, [...(await image.bytes())]]).toEqual([
      'hi',
      'é',
      'a.png',
      [255, 0],
    ]);
  });

  test('any other media type is sent as it is', async () => {
    const { send } = await load(
      single('put', '/rows', { requestBody: { content: { 'text/csv': { schema: string } } } }),
    );
    const request = await send('run', { body: 'a,b\n' });
    expect([request.headers.get('content-type'), await request.text()]).toEqual(['text/csv', 'a,b\n']);
  });
});

test('Swagger 2.0', async () => {
  const { send, notes } = await load(
    `swagger: 2.0
host: api.invalid
basePath: /v2
securityDefinitions: { login: { type: basic } }
security: [{ login: [] }]
parameters:
  Ids: { name: ids, in: query, type: array, items: { type: integer } }
definitions:
  Pet: { properties: { name: { type: string } } }
paths:
  /pets:
    post:
      operationId: add
      parameters:
        - $ref: '#/parameters/Ids'
        - { name: tabs, in: query, type: array, collectionFormat: tsv }
        - { name: pet, in: body, schema: { $ref: '#/definitions/Pet' } }
    put:
      operationId: rename
      parameters:
        - { name: names, in: formData, type: array, required: true, collectionFormat: multi }
        - { name: ages, in: formData, type: array }`,
    { credentials: { API_BASE_URL: '', LOGIN_USERNAME: 'zoë', LOGIN_PASSWORD: 'pw' } },
  );
  const added = await send('add', { ids: [1, 2], tabs: ['a', 'b'], name: 'Rex' });
  expect([added.url, await added.json()]).toEqual(['https://api.invalid/v2/pets?ids=1,2&tabs=a%09b', { name: 'Rex' }]);
  expect(added.headers.get('authorization')).toBe(`Basic ${Buffer.from('zoë:pw').toString('base64')}`);
  expect(await (await send('rename', { names: ['a', 'b'], ages: [1, 2] })).text()).toBe('names=a&names=b&ages=1,2');
  expect(notes.join()).toContain('https://api.invalid/v2');
});

test('server variables take their defaults, and a relative server needs API_BASE_URL', async () => {
  const options = { credentials: { API_BASE_URL: '' } };
  const servers = [
    { url: 'https://{region}.invalid:{port}/', variables: { region: { default: 'eu' }, port: { default: 8443 } } },
  ];
  const absolute = await load(single('get', '/a', {}, { servers }), options);
  expect((await absolute.send('run')).url).toBe('https://eu.invalid:8443/a');
  const relative = await load(single('get', '/a', {}, { servers: [{ url: '/v1' }] }), options);
  await expect(relative.send('run')).rejects.toThrow(/MISSING_CREDENTIAL.*API_BASE_URL/s);
});

describe('credentials', () => {
  const securitySchemes = {
    'api-key': { type: 'apiKey', in: 'query', name: 'key' },
    userOAuth: { type: 'oauth2' },
    session: { type: 'apiKey', in: 'cookie', name: 'sid' },
  };
  const parameters = [
    { name: 'key', in: 'query', schema: string },
    { name: 'more', in: 'query', schema: { type: 'object' } },
  ];
  const document = single(
    'get',
    '/a',
    { parameters },
    { components: { securitySchemes }, security: [{ userOAuth: [], session: [] }, { 'api-key': [] }] },
  );

  test('the first alternative that is complete is used', async () => {
    const both = await (
      await load(document, { credentials: { USER_O_AUTH: 't', SESSION: 's', API_KEY: 'k' } })
    ).send('run');
    expect([both.url, both.headers.get('authorization'), both.headers.get('cookie')]).toEqual([
      `${BASE}/a`,
      'Bearer t',
      'sid=s',
    ]);
    const { send } = await load(document, { credentials: { USER_O_AUTH: 't', API_KEY: 'k&' } });
    expect((await send('run')).url).toBe(`${BASE}/a?key=k%26`);
    await expect(send('run', { key: 'mine' })).rejects.toThrow('validation_error');
    await expect(send('run', { more: { key: 'mine' } })).rejects.toThrow('credential');
    await expect((await load(document)).send('run')).rejects.toThrow(/USER_O_AUTH.*API_KEY/s);
  });

  test('a key that is declared as an ordinary header is a credential too', async () => {
    const header = { name: 'X-API-Key', in: 'header', required: true };
    const { send, tools } = await load(single('get', '/a', { parameters: [header] }), {
      credentials: { X_API_KEY_HEADER: 'k' },
    });
    expect(tools[0].inputs).toEqual([]);
    expect((await send('run')).headers.get('x-api-key')).toBe('k');
  });

  test('a redirect is followed only within the origin', async () => {
    const { api, requests, send } = await load(document, { credentials: { API_KEY: 'k' } });
    api.reply = ({ url }) =>
      url.includes('/a?') ? Response.redirect(`${BASE}/b`) : Response.redirect('https://other.invalid/');
    await expect(send('run')).rejects.toThrow('REDIRECTED');
    expect(requests.map(({ url }) => url)).toEqual([`${BASE}/a?key=k`, `${BASE}/b`]);
  });
});

test('the tenant comes from the context, wherever the document puts it', async () => {
  const lines = { type: 'array', items: object({ tenant_id: string, sku: string }) };
  const { api, send, tester, requests } = await load(
    single('post', '/t/{tenantId}/orders', {
      parameters: [{ name: 'X-Tenant-ID', in: 'header' }],
      requestBody: json(object({ tenantId: string, lines, extra: { type: 'object' } }, { required: ['tenantId'] })),
    }),
  );
  expect(JSON.stringify(tester.listTools()[0].inputSchema)).not.toMatch(/tenant/i);
  const request = await send('run', { lines: [{ sku: 'a' }] });
  expect([request.url, request.headers.get('x-tenant-id')]).toEqual([`${BASE}/t/acme/orders`, 'acme']);
  expect(await request.json()).toEqual({ tenantId: 'acme', lines: [{ sku: 'a', tenant_id: 'acme' }] });

  for (const args of [{ tenantId: 'x' }, { lines: [{ tenant_id: 'x' }] }, { extra: { a: { TenantID: 'x' } } }]) {
    await expect(send('run', args)).rejects.toThrow(/validation_error|set by the server/);
  }
  for (const key of ['tenant_id[ne]', 'filter[tenantId]', 'order.tenantId', 'tenant_id__in']) {
    await expect(send('run', { extra: { [key]: 'x' } })).rejects.toThrow('set by the server');
  }
  expect((await tester.callTool('run', {}, { tenantId: undefined })).data).toContain('NO_TENANT');
  expect(requests).toHaveLength(1);
  api.reply = () => Response.json({ id: 1, tenant_id: 'acme' });
  expect((await tester.callTool('run')).data).toEqual({ id: 1 });
});
