import { afterAll, expect, test } from 'vitest';
import { startSandbox } from '../fixtures/harness.ts';
import { scriptOf } from '../fixtures/scripts.ts';

const harness = startSandbox({ snapshots: true });
afterAll(() => harness[Symbol.asyncDispose]());

async function wakesFromSnapshot(script) {
  const target = await harness.deploy(script);
  const before = harness.sandbox.stats().wakes.snapshot;
  const result = await harness.call(target);
  return [harness.sandbox.stats().wakes.snapshot > before, result];
}

test('every library can load at start-up without costing the bundle its snapshot, and then works', async () => {
  const startUp = `const loaded = [atob, Blob, structuredClone, ReadableStream, crypto.subtle, new URL('http://ü.test')];
    const request = new Request('http://a.test', { method: 'POST', body: new ReadableStream(), duplex: 'half' });`;
  const body = `const digest = await crypto.subtle.digest('SHA-1', await new Response(new Blob(['a']).stream()).bytes());
    return [btoa(atob('YQ')), structuredClone(digest).byteLength, new URL('http://é.test').host, request.method];`;
  expect(await wakesFromSnapshot(scriptOf(body, startUp))).toEqual([true, ['YQ==', 20, 'xn--9ca.test', 'POST']]);
});

test.each([
  'performance.now()',
  'process.uptime()',
  'AbortSignal.timeout(60000)',
  'new File([], "f")',
  'crypto.randomUUID()',
])('a start-up that calls %s gets no snapshot, which would freeze the value', async (expression) => {
  expect(await wakesFromSnapshot(scriptOf('return 1;', `${expression};`))).toEqual([false, 1]);
});
