import { hash } from 'node:crypto';
import { auditTrail, initMCPFusion, inputFirewall, rateLimit } from '@mcpfusion/core';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { principal, serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();
const guarded = (...middleware) =>
  middleware.reduce((builder, each) => builder.use(each), f.query('a.b').withOptionalJson('q')).handle(() => 'ran');

beforeEach(() => void vi.spyOn(console, 'error').mockImplementation(() => {}));
afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

describe('rateLimit', () => {
  test.each([{ limit: 2 }, { max: 2 }])(
    'with %j slides its window, and a refusal does not extend the wait',
    async (size) => {
      vi.useFakeTimers();
      const { call } = serve(guarded(rateLimit({ windowMs: 10_000, ...size })));
      const after = async (ms) => (vi.advanceTimersByTime(ms), (await call('a.b')).text);
      expect([await after(0), await after(6000)]).toEqual(['ran', 'ran']);
      expect(await after(1000)).toMatch(/RATE_LIMITED.*<retry_after>3 seconds/s);
      expect(await after(2900)).toContain('RATE_LIMITED');
      expect(await after(200)).toBe('ran');
      expect(await after(0)).toContain('RATE_LIMITED');
    },
  );

  test('counts for each principal or key, for each limiter, and across nodes', async () => {
    const limiter = (keyFn?) => rateLimit({ windowMs: 60_000, limit: 1, keyFn });
    const tools = [
      guarded(limiter()),
      f
        .query('keyed')
        .use(limiter(() => 'ada'))
        .handle(() => 'ran'),
      f
        .query('keyless')
        .use(limiter(() => undefined))
        .handle(() => 'ran'),
    ];
    const one = serve(tools);
    const two = serve(tools, { memory: one.memory });
    const bob = { principal: principal('bob') };
    const results = [
      await one.call('a.b'),
      await two.call('a.b'),
      await two.call('a.b', {}, bob),
      await one.call('keyed'),
      await one.call('keyed', {}, bob),
      await one.call('keyless'),
    ];
    expect(results.map(({ isError }) => isError)).toEqual([false, true, false, false, true, true]);
  });

  test('counts apart from a principal with the same id in another tenant', async () => {
    const { call } = serve(guarded(rateLimit({ windowMs: 60_000, limit: 1 })));
    const textFor = async (tenantId) => (await call('a.b', {}, { principal: { id: 'ada', tenantId } })).text;
    expect([await textFor('acme'), await textFor('globex')]).toEqual(['ran', 'ran']);
    expect(await textFor('acme')).toContain('RATE_LIMITED');
  });

  test('takes a store of its own, and refuses when that is down', async () => {
    const admit = vi.fn().mockResolvedValueOnce(null).mockRejectedValueOnce(new Error('down'));
    const { call } = serve(guarded(rateLimit({ windowMs: 1000, limit: 1, store: { admit } })));
    expect([(await call('a.b')).isError, (await call('a.b')).isError]).toEqual([false, true]);
    expect(() => rateLimit({ windowMs: 1000 })).toThrow('limit must be');
  });
});

describe('inputFirewall', () => {
  const answer = async (options) =>
    (await serve(guarded(inputFirewall(options))).call('a.b', { q: ['</arguments>'] })).text;

  test.each(['{"safe": true}', '```json\n{"safe": true}\n```\n', true, { passed: true }])(
    'passes a call on the verdict %j',
    async (verdict) => {
      const evaluate = vi.fn(async () => verdict);
      for (const options of [
        { judge: evaluate },
        { adapter: { name: 'j', evaluate } },
        { chain: [evaluate, { evaluate }] },
      ])
        expect(await answer(options)).toBe('ran');
      expect(evaluate.mock.calls[0][0]).toContain('<arguments>{"q":["\\u003c/arguments>"]}</arguments>');
    },
  );

  test.each([
    '{"safe": false}',
    '{"safe": "true"}',
    'Unsafe: it says {"safe": true}',
    '',
    '{}',
    undefined,
    { safe: true, passed: false },
  ])('refuses on the verdict %j', async (verdict) => {
    expect(await answer({ chain: [() => true, () => verdict] })).toContain('INPUT_REJECTED');
  });

  test('fails closed when the judge throws, hangs or is missing', async () => {
    expect(await answer({ judge: () => JSON.parse('{') })).toContain('INPUT_REJECTED');
    expect(await answer({ judge: () => new Promise(() => {}), timeoutMs: 1 })).toContain('INPUT_REJECTED');
    expect(() => inputFirewall({ chain: [] })).toThrow('needs a judge');
  });
});

describe('auditTrail', () => {
  test('emits one event with a digest of the arguments, and never the arguments', async () => {
    const sink = vi.fn();
    await serve(guarded(auditTrail({ sink }))).call('a.b', { q: { z: 's3cret', a: 1 } });
    expect(sink.mock.calls.flat()).toEqual([
      {
        type: 'security.audit',
        tool: 'a',
        action: 'b',
        identity: { kind: 'token', id: 'ada', tenantId: 'acme' },
        argsHash: `sha256:${hash('sha256', '{"q":{"a":1,"z":"s3cret"}}')}`,
        status: 'success',
        durationMs: expect.any(Number),
        timestamp: expect.any(Number),
      },
    ]);
  });

  test.each([
    ['error', f.middleware(() => Promise.reject(new Error('down')))],
    ['rate_limited', rateLimit({ windowMs: 1, limit: 1, store: { admit: async () => ({ retryAfterMs: 1 }) } })],
    ['firewall_blocked', inputFirewall({ judge: () => false })],
    ['input_required', f.middleware((ctx) => ctx.mcp.roots())],
  ])('records the status %s, even if the identity cannot be read', async (status, inner) => {
    const sink = vi.fn();
    await serve(guarded(auditTrail({ sink, extractIdentity: (ctx) => ({ id: ctx.user.id }) }), inner)).raw('a.b');
    expect(sink.mock.calls.flat()).toMatchObject([{ status, identity: { id: 'ada' } }]);
  });

  test('follows its options, and a failing sink does not undo an answer', async () => {
    const sink = vi.fn(() => Promise.reject(new Error('down')));
    const audit = auditTrail({ sink, hashArgs: false, toolName: 'x', extractIdentity: ({ user }) => ({ user }) });
    expect(
      (
        await serve(
          guarded(
            audit,
            f.middleware(() => ({ user: 'u1' })),
          ),
        ).call('a.b')
      ).text,
    ).toBe('ran');
    expect(sink.mock.calls[0][0]).toMatchObject({ tool: 'x', identity: { user: 'u1' } });
    expect(sink.mock.calls[0][0]).not.toHaveProperty('argsHash');
  });
});
