import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectRedis } from '../redis.ts';
import { warnUnlessDurable } from './durability.ts';

const redisUrl = process.env.TEST_REDIS_URL;

async function warningsOf(client) {
  const log = { warn: vi.fn<(text: string) => void>() };
  await warnUnlessDurable(client, log);
  return log.warn.mock.calls.flat();
}

test('a setting that can lose events is named', async () => {
  const settings = { appendonly: 'yes', appendfsync: 'everysec', 'maxmemory-policy': 'noeviction' };
  const warnings = await warningsOf({ config: async (_get, name) => [name, settings[name]] });
  expect(warnings).toEqual([expect.stringMatching(/Set "appendfsync always"\.$/)]);
});

test.runIf(redisUrl)(
  'a durable Redis gets no warning, and one that refuses to say does not stop the start',
  async () => {
    const client = await connectRedis(redisUrl, console);
    onTestFinished(() => client.disconnect());
    expect(await warningsOf(client)).toEqual([]);
    const user = randomUUID();
    await client.acl('SETUSER', user, 'on', '>password', '+@all', '-config');
    await client.auth(user, 'password');
    expect(await warningsOf(client)).toEqual([expect.stringContaining('does not show its settings')]);
  },
);
