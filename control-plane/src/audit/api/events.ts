import { Readable } from 'node:stream';
import * as z from 'zod';
import { pageSchema } from '../../api/paging.ts';
import type { Api } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { CSV_HEADER, toCsvRow } from '../csv.ts';
import { catchUp } from '../seal.ts';
import { readPageOf, search } from '../search.ts';
import { eventSchema, fileOf, filterQuery, seqPaging, type Door } from './shapes.ts';

const SEARCH_MS = 2000;

const FORMATS = {
  ndjson: { type: 'application/x-ndjson', header: '', toLine: (record: string) => `${record}\n` },
  csv: { type: 'text/csv; charset=utf-8', header: CSV_HEADER, toLine: toCsvRow },
};

async function* toFile(
  steps: ReturnType<typeof search>,
  { format, limit = Infinity }: { format: keyof typeof FORMATS; limit?: number | undefined },
): AsyncGenerator<string> {
  const { header, toLine } = FORMATS[format];
  let left = limit;
  yield header;
  for await (const { hits } of steps) {
    yield hits
      .slice(0, left)
      .map(({ record }) => toLine(record))
      .join('');
    if ((left -= hits.length) <= 0) return;
  }
}

export function addEventRoutes(api: Api, deps: Deps, door: Door): void {
  const config = { needs: door.readNeeds };

  api.get(`${door.path}/events`, {
    config,
    schema: {
      summary: 'Search the audit log',
      description:
        'Newest first. A search of a very long log may give a short page, or an empty one, with a `nextCursor`.',
      params: door.params,
      querystring: filterQuery.safeExtend(seqPaging),
      response: { 200: pageSchema(eventSchema) },
    },
    async handler(request, reply) {
      const { tenantId } = await door.open(request);
      const { limit, cursor, ...filter } = request.query;
      if (!cursor) await catchUp(deps, tenantId, 0);
      const untilMs = deps.now() + SEARCH_MS;
      const steps = search(deps, tenantId, { ...filter, beforeSeq: cursor });
      const { hits, nextSeq } = await readPageOf(steps, { limit, isLate: () => deps.now() > untilMs });
      // The records go out as they were sealed, so no event can fail the page by its shape.
      const items = hits.map(({ record }) => record).join();
      const page = `{"items":[${items}],"nextCursor":${nextSeq ? `"${nextSeq}"` : null}}`;
      return reply
        .type('application/json')
        .serializer(() => page)
        .send({ items: [], nextCursor: null });
    },
  });

  api.get(`${door.path}/events/download`, {
    config,
    schema: {
      summary: 'Download all that a search finds, as CSV or NDJSON',
      description: 'Newest first, and not signed. For proof, use the export.',
      params: door.params,
      querystring: filterQuery.safeExtend({
        format: z.enum(['csv', 'ndjson']).default('ndjson'),
        limit: z.coerce.number().int().min(1).optional(),
      }),
      response: { 200: fileOf('The events', 'application/x-ndjson', 'text/csv') },
    },
    async handler(request, reply) {
      const { tenantId } = await door.open(request);
      const { format, limit, ...filter } = request.query;
      await catchUp(deps, tenantId);
      return reply
        .type(FORMATS[format].type)
        .header('content-disposition', `attachment; filename="audit-events.${format}"`)
        .send(Readable.from(toFile(search(deps, tenantId, filter), { format, limit }), { objectMode: false }));
    },
  });
}
