// `/metrics`. No label names a tenant, server, tool or sink, so the number of series does not grow with use.
import { timingSafeEqual } from 'node:crypto';
import { digestToken, faultHeaders, readBearer } from '@fusegate/platform';
import { formatMetrics, type Health, type Metric, type Sample } from '@fusegate/platform/telemetry';
import { Fault } from '@fusegate/sdk/contracts';
import type { FastifyInstance } from 'fastify';

/** A figure that could not be read has no sample. */
function metric(name: string, help: string, values: number | Sample[] | undefined): Metric {
  const samples = typeof values === 'number' ? [{ value: values }] : (values ?? []);
  return { name: `fusegate_${name}`, help, type: name.endsWith('_total') ? 'counter' : 'gauge', samples };
}

function labelled(label: string, values: Record<string, number | boolean> = {}): Sample[] {
  return Object.entries(values).map(([text, value]) => ({ labels: { [label]: text }, value: Number(value) }));
}

export function metricsOfHealth({ stores, nodes: [node], backlog, sinks }: Health): Metric[] {
  const byKind = (figure: (ofKind: NonNullable<typeof sinks>) => number): Sample[] =>
    [...Map.groupBy(sinks ?? [], ({ kind }) => kind)].map(([kind, all]) => ({ labels: { kind }, value: figure(all) }));
  const sandbox = node?.sandbox;
  return [
    metric('store_up', 'Whether this node reaches the store.', labelled('store', stores)),
    metric(
      'role',
      'The roles of this node.',
      node?.roles.map((role) => ({ labels: { role }, value: 1 })),
    ),
    metric('memory_bytes', "The resident size of this node's own process.", node?.memoryBytes),
    metric('workers', 'Worker processes, with the spare ones.', sandbox?.workers),
    metric('isolates', 'Connectors that are awake.', sandbox?.isolates),
    metric('worker_memory_bytes', "The memory of tenants' workers.", sandbox?.memoryBytes),
    metric('worker_crashes_total', 'Workers that ended without being asked to.', sandbox?.crashes),
    metric('wakes_total', 'Connectors woken, by what they started from.', labelled('from', sandbox?.wakes)),
    metric('audit_backlog_events', 'Audit events that wait to be sealed.', backlog?.events),
    metric('audit_backlog_largest_events', 'The backlog of the tenant with the most.', backlog?.largestTenantEvents),
    metric(
      'sink_lag_seconds',
      'The age of the oldest undelivered event.',
      byKind((all) => all.reduce((most, { lagMs }) => Math.max(most, lagMs / 1000), 0)),
    ),
    metric(
      'sink_lag_events',
      'Sealed events that sinks have yet to take.',
      byKind((all) => all.reduce((sum, { lagEvents }) => sum + lagEvents, 0)),
    ),
    metric(
      'sinks_failing',
      'Sinks whose last delivery failed.',
      byKind((all) => all.filter(({ isFailing }) => isFailing).length),
    ),
  ];
}

/** Checks the token without the database, whose outage is among the things to report. */
export function addMetricsRoute(
  app: FastifyInstance,
  { readMetrics, operatorTokenDigest }: { readMetrics: () => Promise<Metric[]>; operatorTokenDigest: string },
): void {
  app.get('/metrics', async (request, reply) => {
    const digest = digestToken(readBearer(request.headers.authorization) ?? '');
    reply.header('cache-control', 'no-store');
    if (timingSafeEqual(Buffer.from(digest), Buffer.from(operatorTokenDigest))) {
      return reply.type('text/plain; version=0.0.4; charset=utf-8').send(formatMetrics(await readMetrics()));
    }
    const fault = new Fault('unauthenticated', 'Send the operator\'s token as "Authorization: Bearer <token>".');
    return reply.code(401).headers(faultHeaders(fault)).send({ code: fault.code, message: fault.message });
  });
}
