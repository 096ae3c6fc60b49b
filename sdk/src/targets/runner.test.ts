import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { LOCAL_USER } from './principals.ts';
import { Runner } from './runner.ts';
import { MAX_WINDOWS, SlidingWindows } from './windows.ts';

/** Runs each given function as a call of one connector. */
function createCaller(openDatabase?) {
  const runner = new Runner({ manifest: { tools: [] }, handle: (call, channel) => call.run(channel) }, openDatabase);
  return (run, signal = new AbortController().signal) =>
    runner.run({ principal: LOCAL_USER, run }, { signal, notify() {} });
}

test('calls that change one state at once lose no update', async () => {
  const call = createCaller();
  const increment = async (channel) => {
    const count = Number(await channel.ask('loadState', { key: 'count' })) + 1;
    await new Promise(setImmediate);
    await channel.ask('saveState', { key: 'count', json: String(count) });
  };
  await Promise.all(Array.from({ length: 50 }, () => call(increment)));
  expect(await call((channel) => channel.ask('loadState', { key: 'count' }))).toBe('50');
});

test('a state cannot be saved by a call that did not load it', async () => {
  const saving = createCaller()((channel) => channel.ask('saveState', { key: 'k', json: '1' }));
  await expect(saving).rejects.toMatchObject({ code: 'conflict' });
});

test('a lease is granted twice to its holder, and a cancelled waiter does not let the next one past', async () => {
  const call = createCaller();
  const order = [];
  const finish = Promise.withResolvers();
  const take = (name, wait) => async (channel) => {
    await channel.ask('lease', { name: 'x' });
    await channel.ask('lease', { name: 'x' });
    await wait;
    order.push(name);
  };
  const cancel = new AbortController();
  const [first, second, third] = [
    call(take('first', finish.promise)),
    call(take('second'), cancel.signal),
    call(take('third')),
  ];

  cancel.abort();
  await expect(second).rejects.toMatchObject({ code: 'cancelled' });
  await new Promise(setImmediate);
  finish.resolve(null);
  await Promise.all([first, third]);
  expect(order).toEqual(['first', 'third']);
});

test('a cancelled call gives up its lease and its connections, and can no longer save', async () => {
  const end = vi.fn(async () => {});
  const call = createCaller(() => ({ query: async () => ({ rows: [], rowCount: 0 }), end }));
  const [loaded, resume] = [Promise.withResolvers(), Promise.withResolvers()];
  const cancel = new AbortController();
  const stuck = call(async (channel) => {
    await channel.ask('query', { credential: 'DB', sql: 'BEGIN', params: [] });
    loaded.resolve(await channel.ask('loadState', { key: 'k' }));
    await resume.promise;
    await channel.ask('saveState', { key: 'k', json: '"late"' });
  }, cancel.signal);

  await loaded.promise;
  cancel.abort();
  expect(await call((channel) => channel.ask('loadState', { key: 'k' }))).toBeNull();
  resume.resolve(null);
  await expect(stuck).rejects.toMatchObject({ code: 'cancelled' });
  expect(end).toHaveBeenCalledOnce();
});

test('a window admits exactly what a list of timestamps would, and says when to come back', async () => {
  const steps = fc.array(fc.record({ key: fc.constantFrom('a', 'b'), afterMs: fc.nat(400) }), { maxLength: 200 });
  const property = fc.property(steps, fc.integer({ min: 1, max: 5 }), (calls, limit) => {
    const windows = new SlidingWindows();
    const admitted = { a: [], b: [] };
    let now = 0;
    for (const { key, afterMs } of calls) {
      now += afterMs;
      const live = admitted[key].filter((at) => at + 1000 > now);
      const expected = live.length < limit ? null : { retryAfterMs: live[0] + 1000 - now };
      expect(windows.admit({ key, limit, windowMs: 1000 }, now)).toEqual(expected);
      if (!expected) admitted[key].push(now);
    }
  });
  await fc.assert(property, { seed: 1 });
});

test('a flood of keys resets no limit, and its room comes back', () => {
  const windows = new SlidingWindows();
  const admit = (key, now) => windows.admit({ key, limit: 1, windowMs: 5000 }, now);
  for (let index = 1; index < MAX_WINDOWS; index++) admit(`k${index}`, 0);
  expect(admit('last', 0)).toBeNull();
  expect(admit('over', 0)).not.toBeNull();
  expect(admit('k1', 2000)).toEqual({ retryAfterMs: 3000 });
  expect(admit('over', 5000)).toBeNull();
});
