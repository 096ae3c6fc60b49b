import * as z from 'zod';
import { settleAll, type Channel, type Destination, type Receipt } from '../channel.ts';
import { authorize, postToIntake, quote } from '../post.ts';

const DEFAULT_INDEX = 'fusegate-audit';
/** A document with this `_id` is there from an earlier attempt. */
const DUPLICATE = 409;
const BAD_DOCUMENT = 400;
/** An item that went well takes about 250. */
const REPLY_BYTES_PER_ITEM = 2000;

const hasErrorsSchema = z.object({ errors: z.literal(true) });
const itemsSchema = z.array(z.object({ create: z.object({ status: z.int(), error: z.unknown().optional() }) }));

/** Items fail one by one inside a 200. Whatever follows one that must be tried again is sent again with it. */
function readItems(json: unknown, count: number, token: string | undefined): Receipt {
  const given: unknown = Reflect.get(Object(json), 'items');
  // Counted first, since the schema would describe what is wrong with every one of a million.
  const items = Array.isArray(given) && given.length === count ? itemsSchema.safeParse(given).data : undefined;
  if (!items) return { settled: 0, failure: { message: 'The answer reports errors, but not where.' } };
  const refused: Receipt['refused'] = [];
  for (const [index, { create }] of items.entries()) {
    if (create.status < 300 || create.status === DUPLICATE) continue;
    const reason = `Status ${create.status} ${quote(JSON.stringify(create.error ?? {}), token)}`;
    if (create.status !== BAD_DOCUMENT) return { settled: index, refused, failure: { message: reason } };
    refused.push({ index, reason });
  }
  return { settled: count, refused };
}

export function openElasticsearch(destination: Destination): Channel {
  const { url, token } = destination;
  const headers = { 'content-type': 'application/x-ndjson', authorization: authorize('ApiKey', token) };
  const index = /^\/_bulk\/?$/.test(new URL(url).pathname) ? `"_index":"${DEFAULT_INDEX}",` : '';
  return {
    limits: { entries: 1000, bytes: 900_000 },
    async send(entries) {
      const lines = entries.map(
        ({ id, time, json }) => `{"create":{${index}"_id":"${id}"}}\n{"@timestamp":"${time}",${json.slice(1)}\n`,
      );
      const body = Buffer.from(lines.join(''));
      const extraReplyBytes = entries.length * REPLY_BYTES_PER_ITEM;
      const { json, failure } = await postToIntake(destination, { headers, body, extraReplyBytes });
      if (failure || !hasErrorsSchema.safeParse(json).success) return settleAll(entries, failure);
      return readItems(json, entries.length, token);
    },
  };
}
