import { settleAll, type Channel, type Destination, type Entry } from '../channel.ts';
import { postToIntake } from '../post.ts';

/** Datadog drops a log dated over 18 hours back. An older event goes undated, and still holds its own `time`. */
const MAX_AGE_MS = 17 * 3_600_000;

/** The event is nested, since Datadog gives names such as `host` and `status` a meaning of its own. */
function wrap({ time, type, json }: Entry, nowMs: number): string {
  const timeMs = Date.parse(time);
  const date = nowMs - timeMs < MAX_AGE_MS ? `"timestamp":${timeMs},` : '';
  return `{"ddsource":"fusegate","service":"fusegate",${date}"message":"${type}","audit":${json}}`;
}

export function openDatadog(destination: Destination): Channel {
  const headers = { 'content-type': 'application/json', 'dd-api-key': destination.token };
  return {
    limits: { entries: 1000, bytes: 4_000_000 },
    async send(entries) {
      const nowMs = destination.now();
      const body = Buffer.from(`[${entries.map((entry) => wrap(entry, nowMs)).join(',')}]`);
      return settleAll(entries, (await postToIntake(destination, { headers, body })).failure);
    },
  };
}
