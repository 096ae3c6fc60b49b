import type { AuditStream, Keyring, Lease, Log, Notices } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import type { Health } from '@fusegate/platform/telemetry';
import type { Database } from '@fusegate/prisma';
import type { Sandbox } from '@fusegate/sandbox';

export interface Deps {
  db: Database;
  keyring: Keyring;
  egress: Egress;
  notices: Notices;
  lease: Lease;
  auditStreams: AuditStream[];
  sandbox: Pick<Sandbox, 'inspect'>;
  operatorTokenDigest: string;
  readHealth: () => Promise<Health>;
  publicUrl: string;
  now: () => number;
  log: Log;
}
