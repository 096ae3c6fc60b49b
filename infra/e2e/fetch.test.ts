import { expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { startBackend } from './loopback.ts';
import { startStack } from './stack.ts';

const connector = withTools(`f.query('balance').handle(async () => {
  const headers = { authorization: 'Bearer ' + sdk.requireCredential('API_KEY') };
  return (await fetch(sdk.requireCredential('API_URL'), { headers })).json();
})`);

test('a connector reaches a loopback API with its secret only once the operator has opened that address', async () => {
  await using backend = await startBackend(() => ({ cents: 1250 }));
  await using stack = await startStack();
  const server = await stack.deploy(connector, { secrets: { API_KEY: 'key-of-the-backend', API_URL: backend.url } });

  const refused = await server.call('balance');
  expect(refused.isError).toBe(true);
  expect(refused.content[0].text).toContain('FUSEGATE_EGRESS_ALLOW_PRIVATE');
  expect(backend.connections()).toBe(0);

  await stack.restart('SIGTERM', { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' });
  const answered = await server.call('balance');
  expect(JSON.parse(answered.content[0].text)).toEqual({ cents: 1250 });
  expect(backend.requests).toMatchObject([{ headers: { authorization: 'Bearer key-of-the-backend' } }]);
});
