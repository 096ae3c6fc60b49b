import * as z from 'zod';
import { settleAll, type Channel, type Destination, type Entry } from '../channel.ts';
import { authorize, postToIntake } from '../post.ts';

/** The codes that blame an event: bad format, missing, blank, bad fields. Others, such as a wrong index, blame us. */
const badEventSchema = z.object({ code: z.literal([6, 12, 13, 15]), 'invalid-event-number': z.int().min(0) });

function wrap({ time, json }: Entry): string {
  return `{"time":${Date.parse(time) / 1000},"source":"fusegate","sourcetype":"fusegate:audit","event":${json}}`;
}

export function openSplunk(destination: Destination): Channel {
  const headers = { 'content-type': 'application/json', authorization: authorize('Splunk', destination.token) };
  return {
    // Some collectors take no more than 1,000,000 bytes.
    limits: { entries: 1000, bytes: 900_000 },
    async send(entries) {
      const body = Buffer.from(entries.map(wrap).join('\n'));
      const { json, failure } = await postToIntake(destination, { headers, body });
      const index = badEventSchema.safeParse(json).data?.['invalid-event-number'];
      if (!failure || index === undefined || index >= entries.length) return settleAll(entries, failure);
      // The collector has taken the events before that one, and has not read those after it.
      return { settled: index + 1, refused: [{ index, reason: failure.message }] };
    },
  };
}
