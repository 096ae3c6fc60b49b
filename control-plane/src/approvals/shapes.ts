import { CallApprovalStatus, Role, type CallApproval } from '@fusegate/prisma';
import * as z from 'zod';
import { timeSchema } from '../api/shapes.ts';

export const callerSchema = z.object({
  kind: z.enum(['token', 'person', 'jwt']),
  id: z.string(),
  name: z.string(),
  email: z.string().optional(),
  personId: z.uuid().nullable().describe('The person who called, or who made the token that did'),
});

const routeSchema = z
  .array(z.object({ serverId: z.uuid(), serverName: z.string(), tool: z.string() }))
  .describe('Each server that the call passes, from the one that was called to the one that runs it');

export const callApprovalSchema = z.object({
  id: z.uuid(),
  tenantId: z.uuid(),
  serverId: z.uuid(),
  tool: z.string(),
  route: routeSchema,
  deploymentId: z.uuid(),
  caller: callerSchema,
  status: z.enum(CallApprovalStatus),
  approverRole: z.enum(Role),
  allowSelf: z.boolean(),
  deciderId: z.uuid().nullable(),
  deciderName: z.string().nullable(),
  decidedAt: timeSchema.nullable(),
  reason: z.string().nullable().describe('Why it was denied'),
  usedAt: timeSchema.nullable(),
  expiresAt: timeSchema,
  createdAt: timeSchema,
});

/** The statuses that time ends. */
export const OPEN: CallApprovalStatus[] = ['waiting', 'approved'];

/** One that is past its time has expired, whether or not the sweep has come by. */
export function describeCallApproval(
  row: Omit<CallApproval, 'ciphertext'>,
  nowMs: number,
): z.output<typeof callApprovalSchema> {
  const status = OPEN.includes(row.status) && row.expiresAt.getTime() <= nowMs ? 'expired' : row.status;
  return { ...row, status, route: routeSchema.parse(row.route), caller: callerSchema.parse(row.caller) };
}
