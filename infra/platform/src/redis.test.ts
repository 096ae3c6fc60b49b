import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { connectRedis } from './redis.ts';
import { createRedisTopic } from './topics.ts';

const redisUrl = process.env.TEST_REDIS_URL;
const log = pino({ enabled: false });

test.runIf(redisUrl)('a subscriber whose connection falls silent makes a new one, and hears again', async () => {
  const sockets = [];
  const url = new URL(redisUrl);
  const { hostname: host, port } = url;
  const relay = createServer((near) => {
    const far = connect({ host, port: Number(port) });
    near.pipe(far).pipe(near);
    sockets.push(...[near, far].map((socket) => socket.on('error', () => {})));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  url.host = `127.0.0.1:${relay.address().port}`;
  const [publisher, subscriber] = [await connectRedis(redisUrl, log), await connectRedis(url.href, log)];
  onTestFinished(() => {
    for (const client of [publisher, subscriber]) client.disconnect();
    for (const socket of sockets) socket.destroy();
    relay.close();
  });
  const channel = randomUUID();
  const heard = [];
  (await createRedisTopic({ publisher, subscriber, channel, log })).listen((message) => heard.push(message));

  for (const socket of sockets) socket.unpipe();
  const announce = () => publisher.publish(channel, `${randomUUID()}revoked`).then(() => heard);
  await expect.poll(announce, { timeout: 25_000, interval: 200 }).toContain('revoked');
});
