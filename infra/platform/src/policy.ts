// What an admin can say about a server's calls. The control plane checks it with these schemas, and the gateway
// reads it back with them.
import { RE2JS } from 're2js';
import * as z from 'zod';
import { concurrencySchema, quotaSchema, rateLimitSchema } from './limits/bounds.ts';
import { toolPatternSchema } from './tool-patterns.ts';

/** Matching costs up to this many steps for each character. */
const MAX_PATTERN_INSTRUCTIONS = 500;

export const DETECTORS = ['keys', 'card', 'email', 'phone', 'ssn', 'iban'] as const;

/** A union whose error is that of the member which came closest. */
function oneOf<const Members extends z.ZodType[]>(members: Members): z.ZodUnion<Members> {
  return z.union(members, {
    error({ errors }) {
      const [closest = []] = errors.toSorted((a, b) => a.length - b.length);
      return closest.map(({ path, message }) => [...path, message].join(' ')).join('; ');
    },
  });
}

const reach = {
  per: z.enum(['server', 'principal']).default('server').describe('Whether callers share the limit or each has it'),
  tools: z.array(toolPatternSchema).min(1).max(50).optional().describe('Counts only the calls that match'),
};

function checkPattern(pattern: string, context: z.RefinementCtx): void {
  try {
    const compiled = RE2JS.compile(pattern);
    if (compiled.programSize() > MAX_PATTERN_INSTRUCTIONS) context.addIssue('is too complex; shorten its repetitions');
    else if (compiled.matches('')) context.addIssue('must not match an empty text');
  } catch (error) {
    context.addIssue(`is not in RE2 syntax: ${error instanceof Error ? error.message : ''}`);
  }
}

const handling = {
  action: z.enum(['redact', 'block', 'report']),
  on: z
    .array(z.enum(['arguments', 'results']))
    .min(1)
    .default(['arguments', 'results']),
};

const dlpRuleSchema = oneOf([
  z.strictObject({ detector: z.enum(DETECTORS), ...handling }),
  z.strictObject({
    name: z.string().regex(/^[\w-]{1,40}$/, 'must be 1 to 40 letters, digits, "_" or "-"'),
    pattern: z.string().max(500).superRefine(checkPattern),
    ...handling,
  }),
]);

const auditedArgumentsSchema = z.strictObject({
  tools: z.array(toolPatternSchema).min(1).max(50),
  fields: z
    .array(
      z.string().regex(/^[^.\p{C}]{1,64}(\.[^.\p{C}]{1,64}){0,4}$/u, 'must be a name, or up to 5 with "." between'),
    )
    .min(1)
    .max(20),
});

const callApprovalRuleSchema = z
  .strictObject({
    tools: z.array(toolPatternSchema).min(1).max(50).optional(),
    verbs: z
      .array(z.enum(['query', 'action', 'mutation']))
      .min(1)
      .max(3)
      .optional()
      .describe('With `tools` as well, a tool must match both'),
    approverRole: z.enum(['developer', 'admin', 'owner']).default('admin').describe('The lowest role that decides'),
    allowSelf: z.boolean().default(false).describe('Whether a caller who has that role may approve their own call'),
    expiresAfterMs: z
      .int()
      .min(1000)
      .max(7 * 86_400_000)
      .default(3_600_000)
      .describe('How long a call waits, and then how long the decision holds'),
  })
  .refine(({ tools, verbs }) => tools ?? verbs, 'must name "tools" or "verbs". The pattern "*" is every tool');

export const policySchema = z.strictObject({
  limits: z
    .array(oneOf([rateLimitSchema.extend(reach), quotaSchema.extend(reach), concurrencySchema.extend(reach)]))
    .max(20)
    .default([]),
  dlp: z.array(dlpRuleSchema).max(30).default([]),
  auditedArguments: z
    .array(auditedArgumentsSchema)
    .max(20)
    .default([])
    .describe('The arguments whose values go into the audit log, where every viewer and sink can read them'),
  callApprovals: z
    .array(callApprovalRuleSchema)
    .max(20)
    .default([])
    .describe('The tools whose calls wait until a person approves them'),
  circuitBreaker: z.boolean().default(true),
  maxRepeatedFailures: z.int().min(0).max(1000).default(10).describe('0 lets an agent repeat a failing call for ever'),
});

/** What the operator allows a whole tenant, beyond its rate limit. */
export const tenantLimitsSchema = z.strictObject({
  limits: z
    .array(oneOf([quotaSchema, concurrencySchema]))
    .max(5)
    .default([]),
});

export type Policy = z.infer<typeof policySchema>;
export type DlpRule = z.infer<typeof dlpRuleSchema>;
