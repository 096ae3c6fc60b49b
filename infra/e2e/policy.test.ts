import { afterAll, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { bodyOf } from './http.ts';
import { startStack, TEST_STORES } from './stack.ts';

const stack = await startStack();
afterAll(() => stack.close());
const nodes = [stack.url, TEST_STORES ? (await stack.addNode()).url : stack.url];
const CARD = '4111 1111 1111 1111';
const connector = withTools(
  `f.query('text.length').withString('text').handle(({ text }) => text.length + ' ' + text.slice(0, 9))`,
  `f.query('text.card').handle(() => ({ card: '${CARD}', owner: 'pay@example.com' }))`,
  `f.query('crash').withOptionalNumber('n').handle(() => { throw new Error('the backend is down'); })`,
  `f.query('hang').handle(() => new Promise(() => {}))`,
);

async function deployWith(policy) {
  const server = await stack.deploy(connector);
  const { warnings } = bodyOf(await stack.api('PUT', `/servers/${server.id}/policy`, policy));
  const mint = async (settings) =>
    bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, { name: 't', kind: 'agent', ...settings }));
  const call = (name, options, args) => server.rpc('tools/call', { name, arguments: args }, options);
  const statuses = async (count, name, options) => {
    const seen = [];
    while (seen.length < count) seen.push((await call(name, options)).status);
    return seen;
  };
  return { server, warnings, mint, call, statuses };
}

test('with a limit of 100, 1,000 calls at once across the gateways admit exactly 100', async () => {
  const { server, call } = await deployWith({});
  await stack.api('PATCH', `/servers/${server.id}`, { rateLimit: { limit: 100, windowMs: 600_000 } });
  const answers = await Promise.all(Array.from({ length: 1000 }, (_, i) => call('text_card', { via: nodes[i % 2] })));
  const { 200: admitted, 429: refused } = Object.groupBy(answers, ({ status }) => status);
  expect([admitted.length, refused.length]).toEqual([100, 900]);

  const { headers, body } = refused[0];
  expect(body).toMatchObject({
    id: 1,
    error: { data: { code: 'rate_limited', callId: headers.get('fusegate-call-id') } },
  });
  expect(body.error.message).toContain(`Wait ${headers.get('retry-after')} seconds`);
  expect((await server.rpc('tools/list')).status).toBe(200);
});

test('limits count by token, principal, tool and tenant', async () => {
  const limits = [
    { per: 'principal', limit: 3, period: 'day' },
    { tools: ['text.c*', 'typo'], limit: 2, windowMs: 600_000 },
  ];
  const { server, warnings, mint, statuses } = await deployWith({ limits });
  expect(warnings).toEqual([expect.stringContaining('"typo"')]);
  expect(await statuses(3, 'text_card')).toEqual([200, 200, 429]);
  expect(await statuses(2, 'text_length')).toEqual([200, 429]);
  expect(await statuses(2, 'text_length', await mint({ rateLimit: { limit: 1, windowMs: 600_000 } }))).toEqual([
    200, 429,
  ]);
  await stack.api('PUT', `/tenants/${server.tenantId}/limits`, { limits: [{ limit: 1, period: 'month' }] });
  expect(await statuses(2, 'text_length', await mint())).toEqual([200, 429]);
});

test('a cap on concurrent calls refuses one more, until a call has ended', async () => {
  const { server, call } = await deployWith({ limits: [{ concurrent: 1 }] });
  await stack.api('PATCH', `/servers/${server.id}`, { timeoutMs: 3000 });
  const both = await Promise.all(nodes.map((via) => call('hang', { via })));
  expect(both.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 429]);
  await expect.poll(async () => (await call('text_card')).status).toBe(200);
});

test('a kill switch hides and refuses a tool until it is lifted, and a bare one stops the tenant', async () => {
  const { server, call } = await deployWith({});
  const at = `/tenants/${server.tenantId}/kill-switches`;
  const { id } = bodyOf(
    await stack.api('POST', at, { serverId: server.id, tool: 'text.card', reason: 'under review' }),
  );
  expect(await call('text_card')).toMatchObject({ status: 403, text: expect.stringContaining('under review') });
  expect((await server.rpc('tools/list')).text).not.toContain('text_card');
  expect((await call('text_length')).status).toBe(200);
  await stack.api('DELETE', `${at}/${id}`);
  expect((await call('text_card')).status).toBe(200);
  await stack.api('POST', at, {});
  expect([(await call('text_length')).status, (await server.rpc('tools/list')).status]).toEqual([403, 403]);
});

test('DLP redacts, blocks or reports, and the log says what was found but not its text', async () => {
  const { server } = await deployWith({
    dlp: [
      { detector: 'card', action: 'redact' },
      { detector: 'email', action: 'report', on: ['results'] },
      { name: 'staff', pattern: 'EMP-\\d{4}', action: 'block' },
    ],
  });
  expect(JSON.parse((await server.call('text_card')).content[0].text)).toEqual({
    card: '[REDACTED:card]',
    owner: 'pay@example.com',
  });
  expect((await server.call('text_length', { text: CARD })).content[0].text).toBe('15 [REDACTED');
  expect(await server.call('text_length', { text: 'for EMP-1234' })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/"staff".*Nothing ran.*\(call /) }],
  });

  const calls = (await stack.events(server.tenantId)).filter(({ type }) => type === 'tool.call');
  expect(calls).toMatchObject([
    {
      outcome: 'ok',
      dlp: [
        { rule: 'card', in: 'results', count: 1 },
        { rule: 'email', action: 'report' },
      ],
    },
    { outcome: 'ok', dlp: [{ rule: 'card', in: 'arguments' }] },
    { outcome: 'dlp_blocked', dlp: [{ rule: 'staff' }] },
  ]);
  expect(JSON.stringify(calls)).not.toMatch(/4111 |EMP-1/);
  const bad = await stack.api('PUT', `/servers/${server.id}/policy`, {
    dlp: [{ name: 'x', pattern: '(a)\\1', action: 'block' }],
  });
  expect(bad.body.message).toContain('RE2');
});

test('a call that lacks a required credential says which one to set, and where', async () => {
  const source = withTools(`f.query('ask').handle(() => sdk.requireCredential('API_KEY'))`).source;
  const server = await stack.deploy({
    source: source.replace('registry })', "registry, credentials: { API_KEY: { label: 'Key' } } })"),
  });
  expect((await server.call('ask')).content[0].text).toContain(`PUT /api/v1/servers/${server.id}/secrets/API_KEY`);
});

test('an agent that repeats one failing call is stopped, and only for that call', async () => {
  const { server, statuses } = await deployWith({ maxRepeatedFailures: 3 });
  await statuses(3, 'crash');
  expect((await server.call('crash')).content[0].text).toMatch(/^repeated_failure: .*Change its arguments/);
  expect((await server.call('crash', { n: 1 })).content[0].text).toContain('the backend is down');
});

test("bad arguments never open the circuit, nor do one caller's crashes, but everyone's do", async () => {
  const { mint, call, statuses } = await deployWith({ maxRepeatedFailures: 0 });
  const other = await mint();
  for (const caller of [undefined, other]) expect(await statuses(8, 'text_length', caller)).not.toContain(503);
  expect(await statuses(12, 'crash')).not.toContain(503);
  await statuses(5, 'crash', other);
  const { status, headers, body } = await call('text_card');
  expect([status, headers.has('retry-after'), body.error.data.code]).toEqual([503, true, 'circuit_open']);
});
