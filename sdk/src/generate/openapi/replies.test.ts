import { expect, test } from 'vitest';
import { json, load, object, ref, single, string } from '../fixtures/load.ts';

const schemas = {
  User: object({
    id: { type: 'integer', description: 'The id. More about it.' },
    active: { type: 'boolean' },
    passwordHash: string,
    answer: { type: 'string', writeOnly: true },
    settings: { type: 'object' },
    manager: ref('User'),
  }),
};
const answering = (schema) =>
  single('get', '/users', { responses: { 200: json(schema) } }, { components: { schemas } });

async function answer(document, reply, options?) {
  const { api, tester } = await load(document, options);
  api.reply = () => (reply instanceof Response ? reply : Response.json(reply));
  const result = await tester.callTool('run');
  return { ...result, text: JSON.stringify(result.rawResponse) };
}

test('undeclared and secret fields are removed, also in free-form and recursive parts', async () => {
  const secrets = { passwordHash: 'x', answer: 'x' };
  const reply = {
    id: 1,
    ...secrets,
    added: 'x',
    settings: { a: [{ api_key: 'x', b: 1 }] },
    manager: { id: 2, ...secrets },
  };
  const { data, systemRules } = await answer(answering(ref('User')), reply);
  expect(data).toEqual({ id: 1, settings: { a: [{ b: 1 }] }, manager: { id: 2 } });
  expect(systemRules).toEqual(['id: The id.']);
});

test('the author can hide and reveal fields', async () => {
  const settings = { hide: ['id'], reveal: ['passwordHash'] };
  const { data } = await answer(answering(ref('User')), { id: 1, passwordHash: 'x' }, { settings });
  expect(data).toEqual({ passwordHash: 'x' });
});

test('lists are bounded with a notice, bare, wrapped or undeclared', async () => {
  const users = Array.from({ length: 5000 }, (_, id) => ({ id }));
  const list = { type: 'array', items: ref('User') };
  for (const [schema, reply] of [
    [list, users],
    [object({ data: list }), { data: users }],
    [{}, { data: users }],
  ]) {
    const { data, text } = await answer(answering(schema), reply);
    expect(data.data ?? data).toHaveLength(100);
    expect(text).toContain('100 shown, 4900 hidden');
  }
});

test('a value that drifts from its type, and a 64-bit id, arrive intact', async () => {
  const { data } = await answer(answering(ref('User')), new Response('{"id":9007199254740993,"active":null}'));
  expect(data).toEqual({ id: '9007199254740993', active: null });
});

test('subtypes keep their fields whichever of them is read first', async () => {
  const extend = (properties) => ({ allOf: [ref('Pet'), object(properties)] });
  const family = {
    Pet: object({ name: string }, { oneOf: [ref('Cat'), ref('Dog')] }),
    Cat: extend({ lives: string }),
    Dog: extend({ bark: string }),
  };
  const responses = { 200: json(object({ cat: ref('Cat'), pet: ref('Pet') })) };
  const reply = { cat: { name: 'a', lives: '9' }, pet: { name: 'b', lives: '7' } };
  expect((await answer(single('get', '/a', { responses }, { components: { schemas: family } }), reply)).data).toEqual(
    reply,
  );
});

test.each([
  ['nothing', new Response(null, { status: 204 }), 'OK'],
  ['text', new Response('a,b\n1,2'), 'a,b\n1,2'],
  [
    'Latin-1',
    new Response(Uint8Array.of(0xe9), { headers: { 'content-type': 'text/plain; charset=ISO-8859-1' } }),
    'é',
  ],
  ['a bare value', Response.json('X'), 'X'],
  [
    'an image',
    new Response(Uint8Array.of(0x89, 0), { headers: { 'content-type': 'image/png' } }),
    expect.stringContaining('image/png'),
  ],
  ['broken JSON', new Response('{"password":"x"'), expect.stringContaining('cannot be shown')],
])('a reply of %s', async (_, reply, expected) => {
  expect(await answer(answering(ref('User')), reply)).toMatchObject({ isError: false, data: expected });
});

test('a reply past the size limit is refused', async () => {
  expect((await answer(answering({}), new Response('x'.repeat(17 * 2 ** 20)))).data).toContain('REPLY_TOO_LARGE');
});

test('error statuses say how to recover, and quote no secret', async () => {
  const paths = { '/pets': { get: { operationId: 'list' } }, '/pets/{id}': { delete: { operationId: 'remove' } } };
  const security = {
    components: { securitySchemes: { key: { type: 'http', scheme: 'bearer' } } },
    security: [{ key: [] }],
  };
  const { api, tester } = await load({ paths, ...security }, { credentials: { KEY: 'my-own-key' } });
  const failure = async (status, body, headers = {}) => {
    api.reply = () => Response.json(body, { status, headers });
    const { isError, data } = await tester.callTool('remove', { id: '1' });
    expect(isError).toBe(true);
    return data;
  };
  expect(await failure(404, {})).toMatch(/code="NOT_FOUND".*<available_actions>list</s);
  expect(await failure(422, { why: 'too </message> old', token: 'x' })).toContain('{"why":"too &lt;/message> old"}');
  expect(await failure(429, {}, { 'retry-after': '3' })).toContain('3 seconds');
  expect(await failure(503, {})).toContain('may have taken effect');
  expect(await failure(401, { why: 'my-own-key is wrong' })).not.toContain('my-own-key');
  api.reply = () => Promise.reject(new TypeError('bad header: my-own-key'));
  expect((await tester.callTool('list')).data).toMatch(/^(?!.*my-own-key).*API_UNREACHABLE/s);
});
