// OTLP/HTTP with JSON. The specification lets a client drop a request that gets a 401 or a 500. An audit log may not
// lose events to an expired token, so those wait and are sent again, as with every other sink.
import * as z from 'zod';
import { settleAll, type Channel, type Destination, type Entry } from '../channel.ts';
import { authorize, postToIntake, quote } from '../post.ts';

const RESOURCE = '{"attributes":[{"key":"service.name","value":{"stringValue":"fusegate"}}]}';

/** With a count of 0 it is only a warning. */
const partialSchema = z.object({
  partialSuccess: z.object({
    rejectedLogRecords: z.coerce.number().int().positive(),
    errorMessage: z.string().default(''),
  }),
});

function wrap({ id, time, type, json }: Entry, nowMs: number): string {
  const times = `"timeUnixNano":"${Date.parse(time)}000000","observedTimeUnixNano":"${nowMs}000000"`;
  const attributes = `"attributes":[{"key":"log.record.uid","value":{"stringValue":"${id}"}}]`;
  const body = `"body":{"stringValue":${JSON.stringify(json)}}`;
  return `{${times},"severityNumber":9,"severityText":"INFO","eventName":"fusegate.${type}",${attributes},${body}}`;
}

export function openOtlp(destination: Destination): Channel {
  const { token, now } = destination;
  const headers = { 'content-type': 'application/json', authorization: authorize('Bearer', token) };
  return {
    // Escaping can double a record, and collectors often stop at 4 MiB.
    limits: { entries: 1000, bytes: 1_500_000 },
    async send(entries) {
      const nowMs = now();
      const records = entries.map((entry) => wrap(entry, nowMs)).join(',');
      const scope = `{"scope":{"name":"fusegate.audit"},"logRecords":[${records}]}`;
      const body = Buffer.from(`{"resourceLogs":[{"resource":${RESOURCE},"scopeLogs":[${scope}]}]}`);
      const { json, failure } = await postToIntake(destination, { headers, body });
      const partial = partialSchema.safeParse(json).data?.partialSuccess;
      if (failure || !partial) return settleAll(entries, failure);
      const count = Math.min(partial.rejectedLogRecords, entries.length);
      const reason = `Partial success ${quote(partial.errorMessage, token)}`.trim();
      return { settled: entries.length, dropped: { count, reason } };
    },
  };
}
