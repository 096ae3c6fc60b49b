import { hash } from 'node:crypto';
import { settleAll, type Channel, type Destination } from '../channel.ts';
import { sendWebhook } from '../signed-webhook.ts';

/** `series` changes with a replay, which a receiver that remembers message ids would otherwise ignore. */
export function openWebhook(destination: Destination, series: string): Channel {
  const { token } = destination;
  if (!token) throw new Error('a webhook always has a secret');
  return {
    limits: { entries: 1000, bytes: 500_000 },
    async send(entries) {
      const last = entries.at(-1);
      const id = `msg_${hash('sha256', `${series} ${entries[0]?.id} ${last?.id}`).slice(0, 32)}`;
      const data = entries.map(({ json }) => json).join(',');
      const json = `{"type":"audit.records","timestamp":"${last?.time}","data":[${data}]}`;
      return settleAll(entries, await sendWebhook({ ...destination, token }, { id, json }));
    },
  };
}
