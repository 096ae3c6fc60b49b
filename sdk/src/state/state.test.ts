import { initMCPFusion } from '@mcpfusion/core';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { fsmStateKey } from '../contracts/connector.ts';
import { principal, serve } from '../tool/fixtures/serve.ts';

const f = initMCPFusion();

beforeEach(() => {
  const quiet = vi.spyOn(console, 'error').mockImplementation(() => {});
  return () => quiet.mockRestore();
});

describe('state', () => {
  function counter(memory?, more = {}) {
    const state = { count: 0, ...more };
    const add = f.action('add').handle(async () => {
      const { count } = state;
      await Promise.resolve();
      state.count = count + 1;
      return state;
    });
    const spoil = f.action('spoil').handle(() => void Object.assign(state, { count: 99, seen: new Set([1]) }));
    return serve([add, spoil, f.query('get').handle(() => state)], { state, memory });
  }

  test('two nodes lose no update, and a later deployment keeps it beside its own new keys', async () => {
    const one = counter();
    const two = counter(one.memory);
    await Promise.all(Array.from({ length: 20 }, (_, index) => (index % 2 ? one : two).call('add')));
    expect((await counter(one.memory, { added: [] }).call('get')).data).toEqual({ count: 20, added: [] });
  });

  test('an unchanged state is not saved', async () => {
    const { call, memory } = counter();
    await call('get');
    expect(memory.state.size).toBe(0);
  });

  test('a change that cannot be saved is reported as a failure, and undone', async () => {
    const { connector, call } = counter();
    const ask = async (service) => (service === 'saveState' ? Promise.reject(new Error('store is down')) : null);
    const result = await connector.handle(
      { method: 'tools/call', params: { name: 'add', arguments: {} }, principal: principal('ada') },
      { ask },
    );
    expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('store is down') }] });
    expect((await call('spoil')).text).toContain('"seen" is a Map or Set');
    expect((await call('get')).data).toEqual({ count: 0 });
  });
});

describe('a state machine', () => {
  const machine = () =>
    f.fsm({
      id: 'checkout',
      initial: 'empty',
      states: { empty: { on: { ADD: 'full' } }, full: { on: { PAY: 'paid' } }, paid: { type: 'final' } },
    });
  const tools = [
    f
      .action('cart.add')
      .withOptionalBoolean('fail')
      .bindState(['empty', 'full'], 'ADD')
      .handle(({ fail }) => fail && f.error('Gone', 'Sold out')),
    f.mutation('cart.pay').handle(() => 'paid'),
    f.query('cart.help').handle(() => 'help'),
  ];
  const shop = (memory?) => serve(tools, { memory, attach: { fsm: machine().bindTool('cart_pay', 'full', 'PAY') } });

  test('gates each principal apart, and moves only after a success', async () => {
    const { call, manifest } = shop();
    expect(manifest.tools.map(({ states }) => states)).toEqual([['empty', 'full'], ['full'], undefined]);
    await call('cart.add', { fail: true });
    expect((await call('cart.pay')).text).toMatch(/FORBIDDEN.*"currentState">empty<.*"blockedTool">cart.pay</s);
    await call('cart.add');
    expect((await call('cart_pay', {}, { principal: principal('bob') })).text).toContain('FORBIDDEN');
    const namesake = { ...principal('ada'), tenantId: 'globex' };
    expect((await call('cart_pay', {}, { principal: namesake })).text).toContain('FORBIDDEN');
    expect([(await call('cart_pay')).text, (await call('cart.help')).text]).toEqual(['paid', 'help']);
  });

  test('of two calls that race on two nodes, one passes', async () => {
    const one = shop();
    await one.call('cart.add');
    const results = await Promise.all([one.call('cart.pay'), shop(one.memory).call('cart.pay')]);
    expect(results.filter(({ isError }) => !isError)).toHaveLength(1);
  });

  test('a saved state that no longer exists counts as the first', async () => {
    const { call, memory } = shop();
    memory.state.set(fsmStateKey(principal('ada')), '"removed"');
    expect((await call('cart.add')).isError).toBe(false);
  });

  test('a mistake that would leave a tool open or stuck stops the start', () => {
    const start = (fsm) => () => serve(tools, { attach: { fsm } });
    expect(start(undefined)).toThrow('needs "attach: { fsm }"');
    expect(start(machine().bindTool('cart.pya', 'full'))).toThrow('not registered');
    expect(start(machine().bindTool('cart.pay', 'ful'))).toThrow('no state "ful"');
    expect(start(machine().bindTool('cart.pay', 'full', 'PYA'))).toThrow('no event "PYA"');
    expect(() => f.fsm({ id: 'x', initial: 'a', states: { a: { on: { GO: 'b' } } } })).toThrow('no state "b"');
    expect(() => serve([], { attach: { filter: {} } })).toThrow('"attach.filter" is not supported');
  });
});
