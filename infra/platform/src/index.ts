export { findDurabilityRisk } from './audit/durability.ts';
export { EVENT_ID_OFFSET, eventIdOf, eventTimeOf, formatEvent, type EventFields } from './audit/event.ts';
export type { AuditPage, AuditStream, RecordEvent } from './audit/stream.ts';
export { openBackends, type Backends } from './backends.ts';
export { createBatcher } from './batch.ts';
export { argumentsPlace, CALL_APPROVAL_WEBHOOK_JOB, callApprovalUrl, recordCallApproval } from './call-approvals.ts';
export { CLIENT_KEY_NAME, createKeyring, type Keyring } from './keys/keyring.ts';
export { digestToken, isLive, looksLikeToken, mintToken, readBearer } from './keys/tokens.ts';
export type { Lease } from './leases/in-memory.ts';
export type { Admission, Admit, Gate, Limit, Refusal } from './limits/admission.ts';
export { rateLimitSchema, windowOf } from './limits/bounds.ts';
export type { Log } from './log.ts';
export { policySchema, tenantLimitsSchema, type DETECTORS, type DlpRule, type Policy } from './policy.ts';
export { connectRedis, createRedisStore, type RedisStore } from './redis.ts';
export type { Shelf } from './shelf.ts';
export type { Notices, Topic } from './topics.ts';
export { nestsDeeperThan } from './nesting.ts';
export { networkOf } from './network-of.ts';
export { faultHeaders, toFault, unavailable } from './to-fault.ts';
export { compilePatterns, toolPatternSchema } from './tool-patterns.ts';
export { Roster } from './roster.ts';
export {
  fitMembers,
  MAX_MEMBERS,
  MAX_NESTING,
  MAX_OFFERED_TOOLS,
  membersSchema,
  renameTools,
  type MemberSetting,
} from './composition.ts';
