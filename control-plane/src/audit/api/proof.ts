import { Readable } from 'node:stream';
import * as z from 'zod';
import { pageSchema } from '../../api/paging.ts';
import type { Api } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { signCheckpoint } from '../checkpoint.ts';
import { exportLog } from '../export.ts';
import { readHead } from '../read.ts';
import { checkpointSchema, fileOf, periodQuery, seqPaging, type Door } from './shapes.ts';

export function addProofRoutes(api: Api, deps: Deps, door: Door): void {
  const config = { needs: door.readNeeds };
  const { path, params } = door;

  api.get(`${path}/export`, {
    config,
    schema: {
      summary: 'Export the audit log, or a period of it',
      description: 'NDJSON, oldest first: every sealed event, then one signed checkpoint.',
      params,
      querystring: periodQuery,
      response: { 200: fileOf('The export', 'application/x-ndjson') },
    },
    async handler(request, reply) {
      const lines = await exportLog(deps, (await door.open(request)).tenantId, request.query);
      return reply
        .type('application/x-ndjson')
        .header('content-disposition', 'attachment; filename="audit.ndjson"')
        .send(Readable.from(lines, { objectMode: false }));
    },
  });

  api.get(`${path}/checkpoint`, {
    config,
    schema: {
      summary: 'Sign a checkpoint of the events that are sealed so far',
      params,
      response: { 200: checkpointSchema },
    },
    async handler(request) {
      const { tenantId } = await door.open(request);
      return JSON.parse(await signCheckpoint(deps, tenantId, await readHead(deps, tenantId)));
    },
  });

  api.get(`${path}/checkpoints`, {
    config,
    schema: {
      summary: 'List the checkpoints that were signed as the log grew',
      params,
      querystring: z.strictObject(seqPaging),
      response: { 200: pageSchema(checkpointSchema) },
    },
    async handler(request) {
      const { tenantId } = await door.open(request);
      const { limit, cursor } = request.query;
      const rows = await deps.db.asTenant(tenantId, (tx) =>
        tx.auditCheckpoint.findMany({ where: { size: { lt: cursor } }, orderBy: { size: 'desc' }, take: limit + 1 }),
      );
      const items = rows.slice(0, limit).map(({ line }) => JSON.parse(line));
      return { items, nextCursor: rows.length > limit ? String(rows[limit - 1]?.size) : null };
    },
  });
}
