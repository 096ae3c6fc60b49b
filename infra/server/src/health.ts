// How the installation is doing. It is asked most when something is down, so it answers in time whatever fails.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { readSinkLags } from '@fusegate/control-plane';
import type { Backends } from '@fusegate/platform';
import { nodeHealthSchema, type Health, type NodeHealth } from '@fusegate/platform/telemetry';
import type { Database } from '@fusegate/prisma';
import type { Sandbox } from '@fusegate/sandbox';

const DEADLINE_MS = 2000;
const REPORT_EVERY_MS = 10_000;
const GONE_AFTER_MS = 3 * REPORT_EVERY_MS;

interface HealthDeps {
  db: Database;
  backends: Backends;
  sandbox: Sandbox;
  walls: string[];
  roles: string[];
  isProduction: boolean;
  now: () => number;
}

export interface HealthWatch {
  read(this: void): Promise<Health>;
  close(): Promise<unknown>;
}

/** Null when it fails or is late. The stores log their own failures. */
function orNull<Value>(work: Promise<Value>): Promise<Value | null> {
  return Promise.race([work.catch(() => null), sleep(DEADLINE_MS, null, { ref: false })]);
}

async function answers(ping: Promise<unknown>): Promise<boolean> {
  return (await orNull(ping.then(() => true))) ?? false;
}

export function watchHealth({ db, backends, sandbox, walls, roles, isProduction, now }: HealthDeps): HealthWatch {
  const reports = db.unscoped.nodeReport;
  const id = randomUUID();
  const startedAt = new Date(now()).toISOString();

  function describeNode(): NodeHealth {
    const seenAt = new Date(now()).toISOString();
    const memoryBytes = process.memoryUsage.rss();
    return { id, host: hostname(), roles, walls, startedAt, seenAt, memoryBytes, sandbox: sandbox.stats() };
  }

  async function report(): Promise<void> {
    const update = { json: JSON.stringify(describeNode()), seenAt: new Date(now()) };
    await reports.upsert({ where: { id }, create: { id, ...update }, update });
    await reports.deleteMany({ where: { seenAt: { lt: new Date(now() - GONE_AFTER_MS) } } });
  }

  async function readPeers(): Promise<NodeHealth[]> {
    const where = { id: { not: id }, seenAt: { gte: new Date(now() - GONE_AFTER_MS) } };
    const rows = await reports.findMany({ where, orderBy: { id: 'asc' } });
    return rows.map(({ json }) => nodeHealthSchema.parse(JSON.parse(json)));
  }

  async function readBacklog(): Promise<Health['backlog']> {
    const sizes = await Promise.all(backends.auditStreams.map((stream) => stream.size()));
    return {
      events: sizes.reduce((sum, { events }) => sum + events, 0),
      largestTenantEvents: Math.max(...sizes.map((size) => size.largestTenantEvents)),
    };
  }

  const timer = isProduction ? setInterval(() => void orNull(report()), REPORT_EVERY_MS).unref() : undefined;
  if (isProduction) void orNull(report());

  return {
    async read() {
      const [database, redis, peers, backlog, sinks] = await Promise.all([
        answers(db.ping()),
        isProduction && answers(backends.ping()),
        orNull(readPeers()),
        orNull(readBacklog()),
        orNull(readSinkLags(db, now()).then((all) => all.filter(({ enabled }) => enabled))),
      ]);
      const stores = { database, ...(isProduction && { redis }) };
      return { stores, nodes: [describeNode(), ...(peers ?? [])], backlog, sinks };
    },
    close() {
      clearInterval(timer);
      return orNull(reports.deleteMany({ where: { id } }));
    },
  };
}
