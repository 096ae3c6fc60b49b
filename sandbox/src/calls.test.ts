import { Fault } from '@fusegate/sdk/contracts';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { toScript, withTools } from '../../infra/e2e/bundles.ts';
import { startBackend } from '../../infra/e2e/loopback.ts';
import { startSandbox, targetOf } from './fixtures/harness.ts';
import { scriptOf } from './fixtures/scripts.ts';
import { until } from './fixtures/until.ts';

const harness = startSandbox();
const { call, sandbox } = harness;
afterAll(() => harness[Symbol.asyncDispose]());

const outputsOf = (target) => harness.outputs.filter(({ serverId }) => serverId === target.serverId);

describe('a call', () => {
  test('has a context of its own, while module variables last', async () => {
    const body = 'const seen = call.mark; call.mark = 1; await sleep(args.n % 3); return [args.n, seen, ++count > 0];';
    const target = targetOf(scriptOf(`if (args.n === undefined) return count; ${body}`, 'let count = 0;'));
    const numbers = [...Array(600).keys()];
    expect(await Promise.all(numbers.map((n) => call(target, { n })))).toEqual(numbers.map((n) => [n, null, true]));
    expect(await call(target)).toBe(600);
  });

  test("sees its own server's secrets and globals, and no other's", async () => {
    const script = scriptOf(`globalThis.first ??= secret('KEY'); return [first, secret('constructor')];`);
    expect(await call(targetOf(script, { secrets: { KEY: 'one' } }))).toEqual(['one', null]);
    expect(await call(targetOf(script, { secrets: { KEY: 'two' } }))).toEqual(['two', null]);
    expect(await call(targetOf(script))).toEqual([null, null]);
  });

  test("is not given the worker's collector", async () => {
    expect(await call(targetOf(scriptOf('return typeof gc;')))).toBe('undefined');
  });

  test('carries any text both ways', async () => {
    const text = 'r1 3 x\n\u0000é😀\ud800'.repeat(50_000);
    expect(await call(targetOf(scriptOf('return args.text;')), { text })).toBe(text);
  });

  test('that misses its deadline fails alone, and its signal says why', async () => {
    const body = `if (args.wait) await new Promise((resolve) => channel.signal.addEventListener('abort', resolve));
      return reason ??= channel.signal.reason?.name ?? null;`;
    const target = targetOf(scriptOf(body, 'let reason;'));
    await call(target);
    await expect(call(target, { wait: true }, { timeoutMs: 1500 })).rejects.toMatchObject({
      code: 'deadline_exceeded',
    });
    await until(async () => expect(await call(target)).toBe('TimeoutError'));
  });

  test('that throws reaches the agent without frames or secrets, and the observer with frames', async () => {
    const target = targetOf(scriptOf(`throw new Error('bad ' + secret('KEY'));`), { secrets: { KEY: 'hunter2222' } });
    await expect(call(target, {}, { callId: 'c1' })).rejects.toMatchObject({
      code: 'connector_failed',
      message: 'The connector failed: Error: bad [REDACTED]',
    });
    const text = expect.stringMatching(/^Error: bad \[REDACTED\]\n +at .*connector\.js:\d+:\d+/);
    expect(outputsOf(target)).toMatchObject([{ tenantId: 'acme', callId: 'c1', source: 'error', text }]);
  });

  test.each(['undefined', '1n', '(args.self = args)'])('that returns %s is invalid', async (value) => {
    await expect(call(targetOf(scriptOf(`return ${value};`)))).rejects.toMatchObject({ code: 'result_invalid' });
  });

  test('runs timers in order, and outlives one that throws', async () => {
    const target = targetOf(
      scriptOf(`const order = [];
        setTimeout(() => { throw new Error('in a timer'); });
        setTimeout((label) => order.push(label), 1, 'first');
        setTimeout(() => order.push('second'), 1);
        clearTimeout(setTimeout(() => order.push('never'), 1));
        Promise.resolve().then(() => order.push('microtask'));
        await new Promise((resolve) => {
          const id = setInterval(() => order.push('tick') === 5 && resolve(clearInterval(id)), 2);
        });
        await sleep(10);
        return order;`),
    );
    expect(await call(target, {}, { callId: 'c1' })).toEqual(['microtask', 'first', 'second', 'tick', 'tick']);
    expect(outputsOf(target)).toMatchObject([{ callId: 'c1', text: expect.stringContaining('in a timer') }]);
  });

  test('prints masked lines at their level', async () => {
    const script = scriptOf(`console.log('a', 1); console.warn(secret('KEY')); return 0;`);
    const target = targetOf(script, { secrets: { KEY: 'hunter2222' } });
    await call(target);
    expect(outputsOf(target)).toMatchObject([
      { source: 'console', level: 'info', text: 'a 1' },
      { source: 'console', level: 'warn', text: '[REDACTED]' },
    ]);
  });

  test('owns its log lines and fetches, across awaits and timers, among concurrent calls', async () => {
    await using backend = await startBackend();
    const tool = `f.query('run').withString('id').handle(async ({ id }) => {
      await new Promise((resolve) => setTimeout(resolve, Number(id) % 4));
      await fetch('${backend.url}/private?key=1', { method: ['PUT', 'POST', 'PATCH'][Number(id) % 3] });
      console.log(id);
      return id;
    })`;
    const target = targetOf(await toScript(withTools(tool)));
    const ids = [...Array(20).keys()].map(String);
    await Promise.all(ids.map((id) => call(target, { id }, { callId: id })));
    const lines = outputsOf(target).map(({ callId, text }) => [callId, text]);
    expect(Object.fromEntries(lines)).toEqual(Object.fromEntries(ids.map((id) => [id, id])));
    expect(Object.fromEntries(harness.fetches.map(({ callId, method }) => [callId, method]))).toEqual(
      Object.fromEntries(ids.map((id) => [id, ['PUT', 'POST', 'PATCH'][Number(id) % 3]])),
    );
  });
});

describe("a call's channel", () => {
  test('delivers notices in order, to their own listener, before the result', async () => {
    const target = targetOf(scriptOf('for (const n of args.ns) { channel.notify({ n }); await sleep(1); } return 0;'));
    const hear = async (ns) => {
      const heard: number[] = [];
      await call(target, { ns }, { onNotice: (json) => heard.push(JSON.parse(json).n) });
      return heard;
    };
    expect(await Promise.all([hear([1, 2]), hear([3, 'x'.repeat(70_000), 4])])).toEqual([
      [1, 2],
      [3, 4],
    ]);
  });

  test('is aborted by the listener, even if the connector reads its signal only later', async () => {
    const body =
      'if (!args.wait) return kept.signal.reason?.name ?? null; kept = channel; channel.notify(0); await sleep(1e6);';
    const target = targetOf(scriptOf(body, 'let kept;'));
    const controller = new AbortController();
    const { signal } = controller;
    const cancelled = call(target, { wait: true }, { signal, onNotice: () => controller.abort() });
    await expect(cancelled).rejects.toMatchObject({ code: 'cancelled' });
    await until(async () => expect(await call(target)).toBe('AbortError'));
  });

  test('never starts a call that was cancelled while its connector woke, or before', async () => {
    const target = targetOf(scriptOf('return ++count;', 'let count = 0;'));
    const controller = new AbortController();
    const [first, second] = [call(target, {}, { signal: controller.signal }), call(target)];
    controller.abort();
    await expect(first).rejects.toMatchObject({ code: 'cancelled' });
    await expect(call(target, {}, { signal: controller.signal })).rejects.toMatchObject({ code: 'cancelled' });
    expect([await second, await call(target)]).toEqual([1, 2]);
  });

  test('opens services on the first request, relays answers and Faults, and hides other errors', async () => {
    const close = vi.fn();
    const openServices = vi.fn(({ callId }) => ({
      close,
      async ask(service, json) {
        if (service === 'echo') return `[${json},"${callId}"]`;
        throw service === 'refuse' ? new Fault('conflict', 'Taken.') : new Error('postgres://private');
      },
    }));
    const body = `return Promise.all(args.services.map((name) => channel.ask(name, { a: 1 }).catch((e) => [e.code, e.message])));`;
    const target = targetOf(scriptOf(body), { openServices });
    await call(target, { services: [] });
    expect(openServices).not.toHaveBeenCalled();
    expect(await call(target, { services: ['echo', 'refuse', 'break'] }, { callId: 'c1' })).toEqual([
      [{ a: 1 }, 'c1'],
      ['conflict', 'Taken.'],
      ['internal', expect.not.stringContaining('postgres')],
    ]);
    expect([openServices.mock.calls.length, close.mock.calls.length]).toEqual([1, 1]);
  });

  test.each([
    ['throws', 'throw 1;', 30_000],
    ['misses its deadline', 'await sleep(1e6);', 1500],
    ['exhausts its heap', 'for (const kept = []; ; ) kept.push(new Array(1e5).fill(1.5));', 30_000],
  ])('closes services when the call %s', async (_, ending, timeoutMs) => {
    const closings: boolean[] = [];
    const target = targetOf(scriptOf(`if (!args.go) return 0; await channel.ask('lease'); ${ending}`), {
      openServices: (_call, signal) => ({ ask: async () => 'null', close: () => closings.push(signal.aborted) }),
    });
    await call(target);
    await expect(call(target, { go: true }, { timeoutMs })).rejects.toThrow(Fault);
    expect(closings).toEqual([true]);
  });

  test('refuses a request on behalf of a call that has ended', async () => {
    const openServices = vi.fn();
    const body = `if (kept) return kept.ask('lease').catch((error) => error.code); kept = channel; return 0;`;
    const target = targetOf(scriptOf(body, 'let kept;'), { openServices });
    await call(target);
    expect(await call(target)).toBe('cancelled');
    expect(openServices).not.toHaveBeenCalled();
  });
});

describe('an inspection', () => {
  const withTools = (tools) => `const tool = { id: 'a', listing: { name: 'a', inputSchema: { type: 'object' } } };
    __fusegate.register({ manifest: { name: 'a', version: '1', credentials: {}, tools: ${tools} }, handle() {} });`;

  test('gives the manifest of a bundle that registers late', async () => {
    const script = `setTimeout(() => { ${scriptOf('')} }, 5);`;
    expect(await sandbox.inspect('acme', script)).toMatchObject({ name: 'test', tools: [{ id: 'run' }] });
  });

  test.each([
    ['throws', `console.log('got here');\nthrow new Error('no config');`, /no config[^]*connector\.js:2[^]*got here/],
    ['does not parse', 'let let = 1', /SyntaxError/],
    ['rejects', `Promise.reject(new Error('stray'))`, /stray/],
    ['exhausts its heap', 'for (const kept = []; ; ) kept.push(new Array(1e5).fill(1.5));', /128 MB of memory/],
    ['has a bad manifest', '__fusegate.register({ manifest: { name: 1 }, handle() {} })', /manifest is not valid/],
    ['lists a million bad states', withTools('[{ ...tool, states: Array(1e6).fill(0) }]'), /20000 members/],
    ['lists bad states in many tools', withTools('Array(40).fill({ ...tool, states: Array(1e4).fill(0) })'), /states/],
    ['holds too many values', withTools('Array(60).fill({ ...tool, states: Array(1e4).fill("") })'), /500000 values/],
    ['has too many credentials', withTools('[], credentials: { ...Array(10001).fill(0) }'), /10000 values/],
    ['lists too many tools', withTools('Array(5001).fill(tool)'), /5000/],
  ])('rejects a bundle that %s, with the reason', async (_, script, message) => {
    await expect(sandbox.inspect('acme', script)).rejects.toMatchObject({
      code: 'bundle_rejected',
      message: expect.stringMatching(message),
    });
  });

  test('rejects a bundle that never registers, and gives it no network', async () => {
    await using backend = await startBackend();
    await using impatient = startSandbox({ limits: { bootMs: 1000 } });
    const inspection = impatient.sandbox.inspect('acme', `fetch('${backend.url}').catch(() => {})`);
    await expect(inspection).rejects.toThrow('did not start its server within 1000 ms');
    expect(backend.connections()).toBe(0);
  });
});

test('a wake that fails, for want of its script or a secret, is tried afresh by the next call', async () => {
  const script = scriptOf('return 1;', `if (!__fusegate.secret('KEY')) throw new Error('no key');`);
  const loadScript = vi.fn().mockRejectedValueOnce(new Error('database down')).mockResolvedValue(script);
  const target = targetOf(script, { loadScript });
  await expect(call(target)).rejects.toMatchObject({ code: 'unavailable' });
  await expect(call(target)).rejects.toThrow('The connector failed to start: Error: no key');
  expect(await call({ ...target, secrets: { KEY: 'set' } })).toBe(1);
});
