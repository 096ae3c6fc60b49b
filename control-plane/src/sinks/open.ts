import type { Keyring } from '@fusegate/platform';
import { loadTenantPolicy, type EgressPolicy } from '@fusegate/platform/egress';
import type { Database, Sink, SinkKind } from '@fusegate/prisma';
import { INSTALLATION } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import type { Channel, Destination } from './channel.ts';
import { openDatadog } from './kinds/datadog.ts';
import { openElasticsearch } from './kinds/elasticsearch.ts';
import { openOtlp } from './kinds/otlp.ts';
import { openSplunk } from './kinds/splunk.ts';
import { openSyslog } from './kinds/syslog.ts';
import { openWebhook } from './kinds/webhook.ts';

export type SinkDeps = Pick<Deps, 'db' | 'keyring' | 'egress' | 'now' | 'log'>;

const OPENERS: Record<SinkKind, (destination: Destination, series: string) => Channel> = {
  splunk: openSplunk,
  datadog: openDatadog,
  elasticsearch: openElasticsearch,
  syslog: openSyslog,
  otlp: openOtlp,
  webhook: openWebhook,
};

/** Bound to the URL, so that not even a change in the database can send a token elsewhere. */
export function tokenPlace(sink: Pick<Sink, 'id' | 'tenantId' | 'url'>): Parameters<Keyring['encrypt']>[0] {
  return { tenantId: sink.tenantId, serverId: sink.id, name: `sink ${sink.url}` };
}

/** Announced when that revision ends, so that its delivery stops at once. */
export function revisionOf({ id, revision }: Sink): string {
  return `sink ${id} ${revision}`;
}

export async function loadSinkPolicy(db: Database, tenantId: string): Promise<EgressPolicy> {
  return tenantId === INSTALLATION ? { tenantId, allowHosts: null } : loadTenantPolicy(db, tenantId);
}

export async function openChannel(deps: SinkDeps, sink: Sink, signal: AbortSignal): Promise<Channel> {
  const { db, keyring, egress, now } = deps;
  const policy = await loadSinkPolicy(db, sink.tenantId);
  const token = sink.ciphertext ? keyring.decrypt(tokenPlace(sink), sink.ciphertext) : undefined;
  return OPENERS[sink.kind]({ egress, policy, url: sink.url, token, now, signal }, revisionOf(sink));
}
