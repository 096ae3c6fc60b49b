import type { Redis } from 'ioredis';
import type { Log } from './log.ts';

/** Carries text to every node. A message can be lost, and one from another node is never heard twice. */
export interface Topic {
  /** This node's listeners have heard by the time it resolves. Never rejects. */
  announce(message: string): Promise<void>;
  listen(listener: (message: string) => void): void;
}

export function createLocalTopic(): Topic {
  const listeners: ((message: string) => void)[] = [];
  return {
    announce: async (message) => listeners.forEach((listener) => listener(message)),
    listen: (listener) => void listeners.push(listener),
  };
}

export async function createRedisTopic(deps: {
  publisher: Redis;
  subscriber: Redis;
  channel: string;
  log: Log;
}): Promise<Topic> {
  const { publisher, subscriber, channel, log } = deps;
  const local = createLocalTopic();
  const sender = crypto.randomUUID();
  subscriber.on('message', (from, text) => {
    if (from === channel && !text.startsWith(sender)) void local.announce(text.slice(sender.length));
  });
  await subscriber.subscribe(channel);
  return {
    ...local,
    async announce(message) {
      await local.announce(message);
      await publisher
        .publish(channel, sender + message)
        .catch((err: unknown) => log.warn({ err, channel }, 'could not reach the other nodes'));
    },
  };
}

/** Tells every node the id of something that has changed, after the commit. Caches also expire, in case it is lost. */
export type Notices = Topic;
