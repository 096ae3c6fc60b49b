import { readdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { BILLING, toScript } from '../../infra/e2e/bundles.ts';
import { startSandbox, targetOf } from './fixtures/harness.ts';
import { scriptOf } from './fixtures/scripts.ts';
import { until } from './fixtures/until.ts';

const harness = startSandbox({ snapshots: true, limits: { workerRssMb: 400 } });
const { call, deploy } = harness;
afterAll(() => harness[Symbol.asyncDispose]());

const COUNTER = scriptOf('return ++count;', 'let count = 0;');
/** A connector that never answers until its host does. */
const WAITER = scriptOf(`await channel.ask('lease'); return 'old';`);

/** Calls the bundle as a new server, and says how it woke. */
async function wake(target, { sandbox, call: callIt } = harness) {
  const before = sandbox.stats().wakes;
  const result = await callIt({ ...target, serverId: crypto.randomUUID() });
  const kinds = Object.entries(sandbox.stats().wakes).filter(([kind, count]) => count > before[kind]);
  return { result, from: kinds.map(([kind]) => kind).join() };
}

function createGate() {
  const [entered, opened] = [Promise.withResolvers<void>(), Promise.withResolvers<string>()];
  const openServices = () => ({ ask: () => (entered.resolve(), opened.promise), close() {} });
  return { openServices, entered: entered.promise, open: () => opened.resolve('null') };
}

describe('a snapshot', () => {
  test('serves a connector of our SDK without loading its script', async () => {
    const loadScript = vi.fn();
    expect((await wake(await deploy(await toScript(BILLING), { loadScript }))).from).toBe('snapshot');
    expect(loadScript).not.toHaveBeenCalled();
  });

  test('gives its isolates no random number in common, and each its own secrets and clock', async () => {
    const draw = '[random(), crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(3)).join()]';
    const body = `return { drawn: Array.from({ length: 200 }, () => ${draw}).flat(), key: secret('KEY'), at: now() };`;
    const target = await deploy(scriptOf(body, 'const { random } = Math, { now } = Date;'));
    const startedAt = Date.now();
    const wakes = [];
    for (const KEY of ['one', 'two', 'three']) wakes.push(await wake({ ...target, secrets: { KEY } }));
    expect(wakes).toMatchObject(['one', 'two', 'three'].map((key) => ({ from: 'snapshot', result: { key } })));
    expect(new Set(wakes.flatMap(({ result }) => result.drawn)).size).toBe(1800);
    expect(wakes[0].result.at).toBeGreaterThanOrEqual(startedAt);
  });

  test('holds a start-up that loads libraries, prints and awaits, and keeps its stack frames', async () => {
    const startUp = `const made = [new URL('/b', 'https://a.test').href, new TextEncoder().encode('é').length, atob('eA==')];
      made.push(new Date(0).toISOString(), new Headers({ A: 'b' }).get('a'));
      console.log('starting');
      Promise.resolve().then(() => made.push('later'));`;
    const target = await deploy(scriptOf(`return [...made, new Error().stack.includes('connector.js:')];`, startUp));
    expect(await wake(target)).toEqual({
      from: 'snapshot',
      result: ['https://a.test/b', 2, 'x', '1970-01-01T00:00:00.000Z', 'b', 'later', true],
    });
    expect(harness.outputs.at(-1)).toMatchObject({ text: 'starting' });
  });

  test.each([
    'Math.random()',
    'Date.now()',
    'new Date()',
    'Date()',
    'new (new Date(0).constructor)()',
    'new Intl.DateTimeFormat().format()',
    'crypto.randomUUID()',
    'crypto.getRandomValues(new Uint8Array(1))',
    `__fusegate.secret('KEY')`,
    'setTimeout(() => {})',
    'typeof WebAssembly',
    'typeof SharedArrayBuffer',
    'performance.now()',
  ])('is not made of a start-up that runs %s, even in a try', async (code) => {
    const target = await deploy(scriptOf('return 1;', `try { ${code} } catch {}`));
    expect(await wake(target)).toEqual({ from: 'codeCache', result: 1 });
  });

  test('is given up, and the deploy kept, when making it takes too much memory', async () => {
    // Only a context that is being made into a snapshot lacks this property.
    const bomb = `if (!('stackTraceLimit' in Error)) for (const kept = []; ; ) kept.push(new Array(1e6).fill(1.5));`;
    expect(await wake(await deploy(scriptOf('return 1;', bomb)))).toEqual({ from: 'codeCache', result: 1 });
    expect(harness.logged.findLast(({ reason }) => reason)).toMatchObject({ reason: 'making it ended the process' });
  });

  test('is never shared between tenants, and is made in the background where it is missing', async () => {
    const other = { ...(await deploy(COUNTER)), tenantId: 'globex' };
    expect(await wake(other)).toEqual({ from: 'source', result: 1 });
    await until(async () => expect(await wake(other)).toEqual({ from: 'snapshot', result: 1 }));
  });

  test('outlasts a restart, but not a change of the runtime', async () => {
    const target = await deploy(COUNTER);
    await using same = startSandbox({ dataDir: harness.dataDir, limits: { workerRssMb: 400 } });
    await using changed = startSandbox({ dataDir: harness.dataDir, limits: { workerRssMb: 400, maxTimers: 1 } });
    expect([(await wake(target, same)).from, (await wake(target, changed)).from]).toEqual(['snapshot', 'source']);
  });

  test('that is damaged or deleted fails no call', async () => {
    await using own = startSandbox({ snapshots: true });
    const target = await own.deploy(COUNTER);
    const folder = join(own.dataDir, 'snapshots');
    const [name = ''] = await readdir(folder);
    const { mode, size } = await stat(join(folder, name));
    expect(mode & 0o777).toBe(0o600);
    await writeFile(join(folder, name), Buffer.alloc(size, 7));
    expect(await wake(target, own)).toEqual({ from: 'snapshot,source', result: 1 });
    await until(async () => expect((await wake(target, own)).from).toBe('codeCache'));
    await rm(folder, { recursive: true });
    expect(await wake(target, own)).toEqual({ from: 'source', result: 1 });
  });

  test('makes room on disk by removing the one longest unused', async () => {
    await using own = startSandbox({ snapshots: true, capacity: { snapshotsMb: 5.5 } });
    const deployLarge = (n) => own.deploy(scriptOf(`return ${n};`, 'globalThis.kept = new Uint8Array(1.5e6).fill(1);'));
    const [first, second] = [await deployLarge(1), await deployLarge(2)];
    await wake(first, own);
    await deployLarge(3);
    expect([(await wake(first, own)).from, (await wake(second, own)).from]).toEqual(['snapshot', 'source']);
  });
});

describe('sleep', () => {
  test('takes idle isolates and their worker, and never a running call', async () => {
    await using own = startSandbox({ capacity: { idleMs: 50 } });
    const gate = createGate();
    const running = own.call(targetOf(WAITER, gate));
    const counter = targetOf(COUNTER);
    await own.call(counter);
    await until(() => expect(own.sandbox.stats()).toMatchObject({ isolates: 1, workers: 1 }));
    gate.open();
    expect(await running).toBe('old');
    await until(() => expect(own.sandbox.stats()).toMatchObject({ isolates: 0, workers: 0, crashes: 0 }));
    expect(await own.call(counter)).toBe(1);
  });

  test('takes the longest unused when a tenant has too many isolates, or the node too many workers', async () => {
    await using own = startSandbox({ capacity: { maxIsolatesPerTenant: 2, maxWorkers: 1 } });
    const [a, b, c] = [targetOf(COUNTER), targetOf(COUNTER), targetOf(COUNTER)];
    const counts: unknown[] = [];
    for (const target of [a, b, c, b, a, targetOf(COUNTER, { tenantId: 'globex' }), b])
      counts.push(await own.call(target));
    expect(counts).toEqual([1, 1, 1, 2, 1, 1, 1]);
  });

  test('keeps the node within its memory budget', async () => {
    await using own = startSandbox({ capacity: { memoryMb: 100 } });
    const large = targetOf(scriptOf('globalThis.kept = new Uint8Array(1e8).fill(1); return 1;'), { tenantId: 'large' });
    const small = targetOf(COUNTER);
    await own.call(large);
    await own.call(small);
    await until(() => expect(own.sandbox.stats()).toMatchObject({ isolates: 1, workers: 1, crashes: 0 }));
    expect(await own.call(small)).toBe(2);
  });
});

test('a redeploy lets running and waking calls finish on the old code', async () => {
  await using own = startSandbox();
  const gate = createGate();
  const old = targetOf(WAITER, gate);
  const redeploy = (label) => targetOf(scriptOf(`return '${label}';`), { serverId: old.serverId });
  const running = own.call(old);
  await gate.entered;
  expect(await Promise.all([own.call(redeploy('newer')), own.call(redeploy('newest'))])).toEqual(['newer', 'newest']);
  gate.open();
  expect(await running).toBe('old');
  expect(own.sandbox.stats().isolates).toBe(1);
});

test("a lost worker fails only its tenant's running calls, which are not run again, and is replaced", async () => {
  const neighbour = targetOf(COUNTER, { tenantId: 'neighbour' });
  await call(neighbour);
  const { crashes } = harness.sandbox.stats();
  for (let round = 0; round < 3; round++) {
    const gate = createGate();
    const target = targetOf(WAITER, { ...gate, tenantId: 'unlucky' });
    const running = call(target);
    await gate.entered;
    process.kill(harness.workerPidOf(target), 'SIGKILL');
    await expect(running).rejects.toMatchObject({ code: 'outcome_unknown', retryAfterMs: undefined });
  }
  expect(harness.sandbox.stats().crashes).toBe(crashes + 3);
  expect(await call(neighbour)).toBe(2);
});
