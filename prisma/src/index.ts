export { Prisma } from '../generated/client.ts';
export type { PrismaClient } from '../generated/client.ts';
export type {
  AuditEvent,
  AuditHead,
  AuditOutbox,
  Deployment,
  Installation,
  Role,
  Secret,
  Server,
  Tenant,
  Token,
  TokenKind,
} from '../generated/client.ts';
export { openDatabase } from './database.ts';
export type { Database, Tx } from './database.ts';
export { isDatabaseDown } from './outage.ts';
