import type { Redis } from 'ioredis';
import type { Log } from './log.ts';

/** Tells every node that a token, server or tenant has changed. A notice can be lost, so caches also expire. */
export interface Notices {
  /** Call after the change has committed. This node's listeners have heard by the time it resolves. */
  announce(id: string): Promise<void>;
  listen(listener: (id: string) => void): void;
}

export function createLocalNotices(): Notices {
  const listeners: ((id: string) => void)[] = [];
  return {
    announce: async (id) => listeners.forEach((listener) => listener(id)),
    listen: (listener) => void listeners.push(listener),
  };
}

export async function createRedisNotices(deps: {
  publisher: Redis;
  subscriber: Redis;
  channel: string;
  log: Log;
}): Promise<Notices> {
  const { publisher, subscriber, channel, log } = deps;
  const local = createLocalNotices();
  subscriber.on('message', (from, id) => from === channel && void local.announce(id));
  await subscriber.subscribe(channel);
  return {
    ...local,
    async announce(id) {
      await local.announce(id);
      await publisher
        .publish(channel, id)
        .catch((err: unknown) => log.warn({ err, id }, 'could not announce a change'));
    },
  };
}
