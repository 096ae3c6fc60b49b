import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import { signInOf, tenantScopeOf } from '../access/guard.ts';
import { pageQuery, pageSchema, readPage } from '../api/paging.ts';
import { idSchema, tenantPath, type Api } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { approveCall, denyCall, review, reviewSchema, type CallApprovalScope } from './decide.ts';
import { callApprovalSchema, describeCallApproval } from './shapes.ts';
import { addWebhookRoutes } from './webhook-routes.ts';

const callApprovalPath = tenantPath.extend({ callApprovalId: idSchema });

const queueQuery = pageQuery.extend({
  show: z.enum(['all', 'waiting', 'past']).default('all').describe('`past` is all that no longer waits'),
});

const reasonSchema = z
  .string()
  .trim()
  .max(500)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must be one line of text')
  .describe('For the agent and the audit log');

function scopeOf(request: FastifyRequest & { params: z.output<typeof callApprovalPath> }): CallApprovalScope {
  return { ...tenantScopeOf(request), signedIn: signInOf(request), callApprovalId: request.params.callApprovalId };
}

export function addCallApprovalRoutes(api: Api, deps: Deps): void {
  const { db, now } = deps;
  addWebhookRoutes(api, deps);

  api.get('/tenants/:tenantId/call-approvals', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'List the calls that wait for approval, and those that did',
      params: tenantPath,
      querystring: queueQuery,
      response: { 200: pageSchema(callApprovalSchema).extend({ waiting: z.int().describe('In the whole tenant') }) },
    },
    handler(request) {
      const { tenantId } = tenantScopeOf(request);
      const nowMs = now();
      const waiting = { tenantId, status: 'waiting', expiresAt: { gt: new Date(nowMs) } } as const;
      const where = { all: { tenantId }, waiting, past: { tenantId, NOT: waiting } }[request.query.show];
      return db.asTenant(tenantId, async (tx) => ({
        ...(await readPage(request.query, where, async (page) => {
          const rows = await tx.callApproval.findMany({ ...page, omit: { ciphertext: true } });
          return rows.map((row) => describeCallApproval(row, nowMs));
        })),
        waiting: await tx.callApproval.count({ where: waiting }),
      }));
    },
  });

  api.get('/tenants/:tenantId/call-approvals/:callApprovalId', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'Read a call that needs approval, with its arguments if you may approve it',
      params: callApprovalPath,
      response: { 200: reviewSchema },
    },
    handler: (request) => review(deps, scopeOf(request)),
  });

  api.post('/tenants/:tenantId/call-approvals/:callApprovalId/approve', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Approve a waiting call, which its agent may then make once',
      description:
        "For a person in a browser who has the rule's role and, unless the rule allows it, is not the caller.",
      params: callApprovalPath,
      response: { 200: callApprovalSchema },
    },
    handler: async (request) => describeCallApproval(await approveCall(deps, scopeOf(request)), now()),
  });

  api.post('/tenants/:tenantId/call-approvals/:callApprovalId/deny', {
    config: { needs: 'developer' },
    schema: {
      summary: 'Deny a waiting call, or withdraw an approval that is not yet used',
      description: "For any person or token that has the rule's role.",
      params: callApprovalPath,
      body: z.strictObject({ reason: reasonSchema.optional() }),
      response: { 200: callApprovalSchema },
    },
    handler: async (request) =>
      describeCallApproval(await denyCall(deps, scopeOf(request), request.body.reason || undefined), now()),
  });
}
