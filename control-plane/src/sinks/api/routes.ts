import { formatEvent } from '@fusegate/platform';
import type { Sink } from '@fusegate/prisma';
import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { actorOf, notFound, tenantScopeOf, type TenantScope } from '../../access/guard.ts';
import { showUrl } from '../../access/shown-url.ts';
import { pageQuery, pageSchema, readPage } from '../../api/paging.ts';
import { NO_CONTENT, tenantPath, timeSchema, type Api } from '../../api/shapes.ts';
import { INSTALLATION } from '../../audit/change.ts';
import type { Deps } from '../../deps.ts';
import { sendAside } from '../aside.ts';
import { readSinkLags } from '../lag.ts';
import { changeSink, createSink, deleteSink, findSink, replaySink, type SinkScope } from './manage.ts';
import * as shapes from './shapes.ts';

/** Whose audit log a set of routes is about. */
interface Owner {
  path: string;
  params: z.ZodObject<Record<string, z.ZodUUID>>;
  reads: { needs: 'viewer' | 'operator' };
  writes: { needs: 'admin' | 'operator' };
  scopeOf(request: FastifyRequest): TenantScope;
}

const TENANT: Owner = {
  path: '/tenants/:tenantId/sinks',
  params: tenantPath,
  reads: { needs: 'viewer' },
  writes: { needs: 'admin' },
  scopeOf: tenantScopeOf,
};

const OPERATOR: Owner = {
  path: '/operator/sinks',
  params: z.object({}),
  reads: { needs: 'operator' },
  writes: { needs: 'operator' },
  scopeOf: (request) => ({ actor: actorOf(request), tenantId: INSTALLATION }),
};

type Shown = z.output<typeof shapes.sinkSchema>;

async function showAll({ db, now }: Deps, { actor, tenantId }: TenantScope, sinks: Sink[]): Promise<Shown[]> {
  const lags = await readSinkLags(db, now(), tenantId);
  const sums = await db.asTenant(tenantId, (tx) => tx.sinkRejection.groupBy({ by: 'sinkId', _sum: { count: true } }));
  return sinks.flatMap(({ ciphertext, ...sink }) => {
    const lag = lags.find(({ id }) => id === sink.id);
    const setAside = Number(sums.find(({ sinkId }) => sinkId === sink.id)?._sum.count ?? 0);
    const own = { url: showUrl(actor, sink.url), deliveredSeq: Number(sink.deliveredSeq), hasToken: !!ciphertext };
    return lag ? { ...lag, ...sink, ...own, setAside } : [];
  });
}

async function sendTest(deps: Deps, sink: Sink): Promise<z.output<typeof shapes.testSchema>> {
  const startedAtMs = deps.now();
  const event = formatEvent({ type: 'sink.test', tenantId: sink.tenantId, sinkId: sink.id });
  const error = (await sendAside(deps, sink, event, new AbortController().signal)) ?? null;
  return { ok: error === null, error, durationMs: deps.now() - startedAtMs };
}

function addRoutesOf(api: Api, deps: Deps, owner: Owner): void {
  const { db } = deps;
  const { path, reads, writes } = owner;
  const one = `${path}/:sinkId`;
  const params = z.object({ ...owner.params.shape, sinkId: z.uuid() });
  const response = { 200: shapes.sinkSchema };
  const scopeOf = (request: FastifyRequest & { params: { sinkId: string } }): SinkScope => ({
    ...owner.scopeOf(request),
    sinkId: request.params.sinkId,
  });
  const load = ({ tenantId, sinkId }: SinkScope): Promise<Sink> => db.asTenant(tenantId, (tx) => findSink(tx, sinkId));

  async function show(request: FastifyRequest, sink: Sink): Promise<Shown> {
    const [shown] = await showAll(deps, owner.scopeOf(request), [sink]);
    if (!shown) throw notFound('sink');
    return shown;
  }

  api.post(path, {
    config: writes,
    schema: {
      summary: 'Send the audit log to a SIEM',
      params: owner.params,
      body: shapes.newSinkSchema,
      response: { 201: shapes.createdSinkSchema },
    },
    async handler(request, reply) {
      const { sink, secret } = await createSink(deps, owner.scopeOf(request), request.body);
      return reply.code(201).send({ ...(await show(request, sink)), secret });
    },
  });

  api.get(path, {
    config: reads,
    schema: {
      summary: 'List sinks, with their lag and last error',
      params: owner.params,
      querystring: pageQuery,
      response: { 200: pageSchema(shapes.sinkSchema) },
    },
    async handler(request) {
      const { tenantId } = owner.scopeOf(request);
      const page = await readPage(request.query, {}, (args) => db.asTenant(tenantId, (tx) => tx.sink.findMany(args)));
      return { ...page, items: await showAll(deps, owner.scopeOf(request), page.items) };
    },
  });

  api.get(one, {
    config: reads,
    schema: { summary: 'Read a sink', params, response },
    handler: async (request) => show(request, await load(scopeOf(request))),
  });

  api.patch(one, {
    config: writes,
    schema: { summary: 'Change, pause or resume a sink', params, body: shapes.changesSchema, response },
    handler: async (request) => show(request, await changeSink(deps, scopeOf(request), request.body)),
  });

  api.delete(one, {
    config: writes,
    schema: { summary: 'Delete a sink', params, response: NO_CONTENT },
    async handler(request, reply) {
      await deleteSink(deps, scopeOf(request));
      return reply.code(204).send();
    },
  });

  api.post(`${one}/test`, {
    config: writes,
    schema: { summary: 'Send a sink one test event', params, response: { 200: shapes.testSchema } },
    handler: async (request) => sendTest(deps, await load(scopeOf(request))),
  });

  api.post(`${one}/replay`, {
    config: writes,
    schema: {
      summary: 'Send a sink the log again, from a chosen time',
      params,
      body: z.strictObject({ from: timeSchema }),
      response,
    },
    handler: async (request) => show(request, await replaySink(deps, scopeOf(request), request.body.from)),
  });

  api.get(`${one}/set-aside`, {
    config: reads,
    schema: {
      summary: 'List the events that a sink refused for good',
      params,
      querystring: pageQuery,
      response: { 200: pageSchema(shapes.setAsideSchema) },
    },
    async handler(request) {
      const { tenantId, id: sinkId } = await load(scopeOf(request));
      const page = await readPage(request.query, { sinkId }, (args) =>
        db.asTenant(tenantId, (tx) => tx.sinkRejection.findMany(args)),
      );
      const items = page.items.map((row) => ({
        ...row,
        firstSeq: Number(row.firstSeq),
        lastSeq: Number(row.lastSeq),
        count: Number(row.count),
      }));
      return { ...page, items };
    },
  });
}

export function addSinkRoutes(api: Api, deps: Deps): void {
  for (const owner of [TENANT, OPERATOR]) addRoutesOf(api, deps, owner);

  api.get('/sinks', {
    config: { needs: 'operator' },
    schema: {
      summary: "List every tenant's sinks, with their lag",
      querystring: pageQuery,
      response: { 200: pageSchema(shapes.lagSchema) },
    },
    async handler(request) {
      const lags = await readSinkLags(deps.db, deps.now());
      return readPage(request.query, {}, async ({ where, take }) =>
        lags.filter(({ id }) => !where.id.lt || id < where.id.lt).slice(0, take),
      );
    },
  });
}
