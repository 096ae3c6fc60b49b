import { content, initMCPFusion, progress } from '@mcpfusion/core';
import { describe, expect, test, vi } from 'vitest';
import { serve } from './fixtures/serve.ts';

const f = initMCPFusion();

test('progress and log messages go only to a client that listens for them', async () => {
  const { call, notices } = serve(
    f.query('t').handle((_input, { mcp }) => {
      mcp.progress(1, 2, 'half');
      mcp.log('debug', 'quiet');
      mcp.log('error', { loud: true });
    }),
  );
  await call('t');
  expect(notices).toEqual([]);
  await call('t', {}, { wantsProgress: true, logLevel: 'warning' });
  expect(notices).toEqual([
    { method: 'notifications/progress', params: { progress: 1, total: 2, message: 'half' } },
    { method: 'notifications/message', params: { level: 'error', logger: 't', data: { loud: true } } },
  ]);
});

test('a generator yields progress and returns the answer, and stops when the call is cancelled', async () => {
  const quiet = vi.spyOn(console, 'error').mockImplementation(() => {});
  const reached = vi.fn(() => 'done');
  const { call, notices } = serve(
    f.query('t').handle(async function* () {
      yield progress(50, 'half');
      return reached();
    }),
  );
  expect((await call('t', {}, { wantsProgress: true })).data).toBe('done');
  expect(notices[0].params).toEqual({ progress: 50, total: 100, message: 'half' });
  expect((await call('t', {}, { signal: AbortSignal.abort() })).isError).toBe(true);
  expect(reached).toHaveBeenCalledOnce();
  quiet.mockRestore();
});

test('a handler hears of cancellation', async () => {
  const controller = new AbortController();
  const tool = f
    .query('t')
    .handle(
      (_input, { mcp }) => new Promise((resolve) => mcp.signal.addEventListener('abort', () => resolve('stopped'))),
    );
  const result = serve(tool).call('t', {}, { signal: controller.signal });
  controller.abort();
  expect((await result).data).toBe('stopped');
});

describe('asking for input', () => {
  const form = {
    message: 'Sure?',
    requestedSchema: { type: 'object', properties: { sure: { type: 'boolean' } }, required: ['sure'] },
  };
  const confirming = () => serve(f.mutation('t').handle((_input, { mcp }) => mcp.elicit('confirm', form)));

  test('ends the call, which then runs again with the answer', async () => {
    const { raw, call } = confirming();
    expect(await raw('t')).toMatchObject({
      resultType: 'input_required',
      inputRequests: { confirm: { method: 'elicitation/create', params: form } },
    });
    const answer = async (confirm) => (await call('t', {}, { inputResponses: { confirm } })).data;
    expect(await answer({ action: 'accept', content: { sure: true, unasked: 1 } })).toEqual({
      action: 'accept',
      content: { sure: true },
    });
    expect(await answer({ action: 'decline', content: { sure: true } })).toEqual({ action: 'decline' });
  });

  test.each([null, {}, { action: 'accept' }, { action: 'accept', content: { sure: 'yes' } }])(
    'asks again after the answer %j',
    async (confirm) => {
      expect((await confirming().raw('t', {}, { inputResponses: { confirm } })).resultType).toBe('input_required');
    },
  );

  test('questions asked together travel together, and earlier answers last through later rounds', async () => {
    const { raw, call } = serve(
      f.query('t').handle(async (_input, { mcp }) => {
        const [{ roots }, reply] = await Promise.all([
          mcp.roots(),
          mcp.sample('poem', { messages: [{ role: 'user', content: content.text('Hi') }], maxTokens: 9 }),
        ]);
        return [roots[0].uri, reply.content.text, (await mcp.elicit('confirm', form)).action];
      }),
    );
    expect(Object.keys((await raw('t')).inputRequests)).toEqual(['roots', 'poem']);
    const inputResponses = {
      roots: { roots: [{ uri: 'file:///a' }] },
      poem: { role: 'assistant', model: 'm', content: content.text('Rose') },
    };
    const { inputRequests, requestState } = await raw('t', {}, { inputResponses });
    expect(Object.keys(inputRequests)).toEqual(['confirm']);
    expect((await call('t', {}, { requestState, inputResponses: { confirm: { action: 'cancel' } } })).data).toEqual([
      'file:///a',
      'Rose',
      'cancel',
    ]);
  });

  test('a catch around the question does not lose it', async () => {
    const { raw } = serve(f.query('t').handle((_input, { mcp }) => mcp.roots().catch(() => f.error('Failed', 'Oops'))));
    expect((await raw('t')).resultType).toBe('input_required');
  });

  test('a client that lacks the capability is told which', async () => {
    const { raw } = confirming();
    for (const capabilities of [{}, { elicitation: { url: {} } }]) {
      expect((await raw('t', {}, { capabilities })).error).toMatchObject({
        code: -32021,
        data: { requiredCapabilities: { elicitation: { form: {} } } },
      });
    }
    expect((await raw('t', {}, { capabilities: { elicitation: {} } })).resultType).toBe('input_required');
  });
});
