import * as z from 'zod';
import { tenantScopeOf } from '../access/guard.ts';
import { tenantPath, timeSchema, type Api } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { readLeaders, readSeries, readServers, toPeriod } from './charts.ts';
import { LATENCY_BOUNDS_MS, type Measures } from './counts.ts';

const MAX_SERVERS = 200;
/** The shares of errors, among the calls that ran, from which a server is degraded and failing. */
const DEGRADED_SHARE = 0.05;
const FAILING_SHARE = 0.5;

const rangeSchema = z.enum(['1h', '24h', '7d', '30d', '90d']).describe('In steps of a minute, an hour, or a UTC day');
const idSchema = z.uuid().toLowerCase();
const latencySchema = z
  .number()
  .nullable()
  .describe('Of the calls that ran. Percentiles are estimated from the histogram');

const measuresSchema = z.object({
  calls: z.int().describe('Errors and refusals included'),
  errors: z.int().describe('Calls that ran and failed'),
  refusals: z.int().describe('Calls that did not run'),
  meanMs: latencySchema,
  p50Ms: latencySchema,
  p95Ms: latencySchema,
  p99Ms: latencySchema,
});

const serverSchema = measuresSchema.extend({
  serverId: z.uuid().nullable(),
  serverName: z.string().nullable().describe('Null once the server is deleted'),
});
const nameSchema = z.string().nullable().describe('Null for the sum of those that are not told apart');

const usageQuery = z
  .strictObject({
    range: rangeSchema.default('24h'),
    serverId: idSchema.optional(),
    tool: z.string().min(1).optional().describe('Narrows `total` and `series`, not the lists'),
    principalId: z.string().min(1).optional().describe('Narrows `total` and `series`, not the lists'),
    top: z.coerce.number().int().min(0).max(100).default(10).describe('The length of each list'),
  })
  .refine(({ tool, principalId }) => !(tool && principalId), 'give tool or principalId, not both');

const usageSchema = z.object({
  stepMs: z.int(),
  latencyBoundsMs: z.array(z.number()),
  total: measuresSchema.extend({
    histogram: z.array(z.int()).describe('Calls up to each of `latencyBoundsMs`, and then those past the last'),
  }),
  series: z.array(measuresSchema.extend({ time: timeSchema })).describe('Oldest first, with no step left out'),
  servers: z.array(serverSchema),
  tools: z.array(serverSchema.extend({ name: nameSchema })),
  principals: z.array(measuresSchema.extend({ id: nameSchema, name: nameSchema })),
});

const healthQuery = z.strictObject({
  range: rangeSchema.default('1h'),
  serverIds: z
    .string()
    .transform((text) => text.split(','))
    .pipe(z.array(idSchema).max(MAX_SERVERS))
    .describe(`Up to ${MAX_SERVERS}, with commas between`),
});

const statusSchema = z.enum(['idle', 'healthy', 'degraded', 'failing']);
const healthSchema = measuresSchema.extend({
  serverId: z.uuid(),
  status: statusSchema.describe('Idle when no call ran; degraded from 5% of errors, failing from 50%'),
  callsByStep: z.array(z.int()).describe('Oldest first'),
});

function statusOf({ calls, errors, refusals }: Measures): z.infer<typeof statusSchema> {
  if (calls === refusals) return 'idle';
  const share = errors / (calls - refusals);
  if (share >= FAILING_SHARE) return 'failing';
  return share >= DEGRADED_SHARE ? 'degraded' : 'healthy';
}

export function addUsageRoutes(api: Api, { db, now }: Deps): void {
  api.get('/tenants/:tenantId/usage', {
    config: { needs: 'viewer' },
    schema: {
      summary:
        'Calls, errors, refusals and latency of a tenant or one of its servers: over time, and by server, tool and principal',
      params: tenantPath,
      querystring: usageQuery,
      response: { 200: usageSchema },
    },
    async handler(request) {
      const { tenantId } = tenantScopeOf(request);
      const { range, top, ...subject } = request.query;
      const period = toPeriod(range, now());
      const leaders = (dimension: 'server' | 'tool' | 'principal'): ReturnType<typeof readLeaders> =>
        db.asTenant(tenantId, (tx) => readLeaders(tx, period, { dimension, serverId: subject.serverId, top }));
      const [overTime, servers, tools, principals] = await Promise.all([
        db.asTenant(tenantId, (tx) => readSeries(tx, period, subject)),
        leaders('server'),
        leaders('tool'),
        leaders('principal'),
      ]);
      return { stepMs: period.stepMs, latencyBoundsMs: LATENCY_BOUNDS_MS, ...overTime, servers, tools, principals };
    },
  });

  api.get('/tenants/:tenantId/usage/health', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'The recent health of each of a list of servers',
      params: tenantPath,
      querystring: healthQuery,
      response: { 200: z.object({ items: z.array(healthSchema) }) },
    },
    async handler(request) {
      const { range, serverIds } = request.query;
      const period = toPeriod(range, now());
      const servers = await db.asTenant(tenantScopeOf(request).tenantId, (tx) => readServers(tx, period, serverIds));
      return { items: servers.map((server) => ({ ...server, status: statusOf(server) })) };
    },
  });
}
