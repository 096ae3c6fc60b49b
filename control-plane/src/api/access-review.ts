import { Readable } from 'node:stream';
import * as z from 'zod';
import { notFound, serverScopeOf, tenantScopeOf } from '../access/guard.ts';
import { fileOf } from '../audit/api/shapes.ts';
import { toCsvCell } from '../audit/csv.ts';
import type { Deps } from '../deps.ts';
import { granteeSchema, loadReview, reviewTools } from '../releases/access-review.ts';
import { pageQuery, pageSchema } from './paging.ts';
import { idSchema, serverPath, tenantPath, type Api } from './shapes.ts';

const COLUMNS = 'serverId,server,tool,toolReadOnly,kind,granteeId,name,detail,expiresAt,lastUsedAt';

const toolSchema = z.object({ id: z.string(), name: z.string(), readOnly: z.boolean(), granteeIds: z.array(z.uuid()) });

/** A tool that nobody can call has one row, with no grantee. */
async function* toCsv(deps: Deps, tenantId: string, serverIds: string[]): AsyncGenerator<string> {
  // The mark makes Excel read the file as UTF-8.
  yield `\ufeff${COLUMNS}\r\n`;
  for (const serverId of serverIds) {
    const { serverName, tools, grantees } = await loadReview(deps, tenantId, serverId);
    for await (const tool of reviewTools(tools, grantees)) {
      const rows = (tool.grantees.length > 0 ? tool.grantees : [undefined]).map((grantee) => {
        const { kind, id, name, detail, expiresAt, lastUsedAt } = grantee ?? {};
        const who = [kind, id, name, detail ?? undefined, expiresAt?.toISOString(), lastUsedAt?.toISOString()];
        return `${[serverId, serverName, tool.name, tool.readOnly, ...who].map(toCsvCell).join()}\r\n`;
      });
      yield rows.join('');
    }
  }
}

export function addAccessReviewRoutes(api: Api, deps: Deps): void {
  api.get('/servers/:serverId/access-review', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'Who and what can call each tool, in order of name',
      params: serverPath,
      querystring: pageQuery.extend({ cursor: z.string().max(64).optional() }),
      response: { 200: pageSchema(toolSchema).extend({ grantees: z.array(granteeSchema) }) },
    },
    async handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      const { limit, cursor = '' } = request.query;
      const { tools, grantees } = await loadReview(deps, tenantId, serverId);
      const rest = tools.filter(({ listing }) => listing.name > cursor);
      const items = await Array.fromAsync(reviewTools(rest.slice(0, limit), grantees), (tool) => ({
        ...tool,
        granteeIds: tool.grantees.map(({ id }) => id),
      }));
      return { grantees, items, nextCursor: rest.length > limit ? (items.at(-1)?.name ?? null) : null };
    },
  });

  api.get('/tenants/:tenantId/access-review.csv', {
    config: { needs: 'viewer' },
    schema: {
      summary: "Export the access review of one server, or of all the tenant's",
      params: tenantPath,
      querystring: z.object({ serverId: idSchema.optional() }),
      response: { 200: fileOf('One row for each tool and grantee', 'text/csv') },
    },
    async handler(request, reply) {
      const { tenantId } = tenantScopeOf(request);
      const { serverId: id } = request.query;
      const servers = await deps.db.asTenant(tenantId, (tx) =>
        tx.server.findMany({
          where: { id },
          select: { id: true, kind: true, activeDeploymentId: true },
          orderBy: { id: 'asc' },
        }),
      );
      if (id && servers.length === 0) throw notFound('server');
      const lines = toCsv(
        deps,
        tenantId,
        servers.flatMap((server) => (server.activeDeploymentId || server.kind === 'virtual' ? [server.id] : [])),
      );
      return reply
        .type('text/csv; charset=utf-8')
        .header('content-disposition', 'attachment; filename="access-review.csv"')
        .send(Readable.from(lines, { objectMode: false }));
    },
  });
}
