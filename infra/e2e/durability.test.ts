import { expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { startStack } from './stack.ts';

const answering = (text) => withTools(`f.query('ask').handle(() => '${text} ' + sdk.requireCredential('NAME').length)`);

test('after kill -9 under load, all that was acknowledged is still there', async () => {
  await using stack = await startStack();
  const server = await stack.deploy(answering('first'), { secrets: { NAME: 'seven77' } });
  const revoked = (await stack.api('POST', `/servers/${server.id}/tokens`, { name: 'old', kind: 'agent' })).body;

  const answered = [];
  const callUntilKilled = async () => {
    for (;;) {
      const { status, headers } = await server.rpc('tools/call', { name: 'ask' });
      if (status === 200) answered.push(headers.get('fusegate-call-id'));
    }
  };
  const load = Promise.allSettled(Array.from({ length: 16 }, callUntilKilled));
  await expect.poll(() => answered.length, { timeout: 30_000 }).toBeGreaterThan(500);
  await server.upload(answering('second'));
  const other = await stack.createServer(server.tenantId);
  await stack.api('DELETE', `/tokens/${revoked.id}`);
  await stack.node.stop('SIGKILL');
  await load;
  await stack.restart();

  expect((await server.call('ask')).content[0].text).toBe('second 7');
  expect((await other.rpc('tools/list')).body.result.tools).toEqual([]);
  expect((await server.rpc('tools/list', {}, { token: revoked.token })).status).toBe(401);
  const events = await stack.events(server.tenantId);
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  const recorded = Map.groupBy(
    events.filter(({ type }) => type === 'tool.call'),
    ({ callId }) => callId,
  );
  expect(answered.filter((callId) => recorded.get(callId)?.length !== 1)).toEqual([]);
  expect(events.filter(({ type }) => type === 'token.revoked')).toHaveLength(1);
}, 120_000);
