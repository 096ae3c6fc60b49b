import * as z from 'zod';
import { tenantScopeOf } from '../access/guard.ts';
import { httpUrlSchema, NO_CONTENT, tenantPath, timeSchema, type Api } from '../api/shapes.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { checkUrl } from '../sinks/api/manage.ts';
import { createWebhookSecret } from '../sinks/signed-webhook.ts';
import { secretPlace } from './notify.ts';

const webhookSchema = z.object({
  url: z.string(),
  lastDeliveredAt: timeSchema.nullable(),
  lastError: z.string().nullable().describe('Why the last attempt failed, if it did'),
});

export function addWebhookRoutes(api: Api, deps: Deps): void {
  const { db, keyring } = deps;

  api.get('/tenants/:tenantId/call-approval-webhook', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Read the webhook that hears of waiting calls',
      params: tenantPath,
      response: { 200: z.object({ webhook: webhookSchema.nullable() }) },
    },
    async handler(request) {
      const { tenantId } = tenantScopeOf(request);
      return {
        webhook: await db.asTenant(tenantId, (tx) => tx.callApprovalWebhook.findUnique({ where: { tenantId } })),
      };
    },
  });

  api.put('/tenants/:tenantId/call-approval-webhook', {
    config: { needs: 'admin' },
    schema: {
      summary: 'Set the webhook that hears of waiting calls, with a new signing secret',
      params: tenantPath,
      body: z.strictObject({ url: z.string().trim().pipe(httpUrlSchema) }),
      response: { 200: webhookSchema.extend({ secret: z.string().describe('Shown only this once') }) },
    },
    async handler(request) {
      const scope = tenantScopeOf(request);
      const { tenantId } = scope;
      const { url, host } = await checkUrl(deps, { tenantId, kind: 'webhook', url: request.body.url });
      const secret = createWebhookSecret();
      const ciphertext = keyring.encrypt(secretPlace({ tenantId, url }), secret);
      const row = { tenantId, url, ciphertext, lastDeliveredAt: null, lastError: null };
      await db.asTenant(tenantId, async (tx) => {
        await tx.callApprovalWebhook.upsert({ where: { tenantId }, create: row, update: row });
        // Only the host, since some services put a secret in the path.
        await recordChange(tx, scope, { type: 'call_approval.webhook_set', host });
      });
      return { ...row, secret };
    },
  });

  api.delete('/tenants/:tenantId/call-approval-webhook', {
    config: { needs: 'admin' },
    schema: { summary: 'Remove the webhook that hears of waiting calls', params: tenantPath, response: NO_CONTENT },
    async handler(request, reply) {
      const scope = tenantScopeOf(request);
      const { tenantId } = scope;
      await db.asTenant(tenantId, async (tx) => {
        const { count } = await tx.callApprovalWebhook.deleteMany({ where: { tenantId } });
        if (count > 0) await recordChange(tx, scope, { type: 'call_approval.webhook_removed' });
      });
      return reply.code(204).send();
    },
  });
}
