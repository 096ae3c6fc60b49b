import { Readable } from 'node:stream';
import { tenantScopeOf } from '../access/guard.ts';
import { formatCheckpoint } from '../audit/chain.ts';
import { exportLog, readHead } from '../audit/export.ts';
import type { Deps } from '../deps.ts';
import { tenantPath, type Api } from './shapes.ts';

export function addAuditRoutes(api: Api, deps: Deps): void {
  api.get('/tenants/:tenantId/audit/export', {
    config: { needs: 'viewer' },
    schema: {
      summary: 'Export the audit log',
      description: 'NDJSON, oldest first: every sealed event, then one signed checkpoint.',
      params: tenantPath,
    },
    async handler(request, reply) {
      const lines = await exportLog(deps, tenantScopeOf(request).tenantId);
      return reply.type('application/x-ndjson').send(Readable.from(lines, { objectMode: false }));
    },
  });

  api.get('/tenants/:tenantId/audit/checkpoint', {
    config: { needs: 'viewer' },
    schema: { summary: 'A signed checkpoint of the events that are sealed so far', params: tenantPath },
    async handler(request, reply) {
      const { tenantId } = tenantScopeOf(request);
      const head = await readHead(deps, tenantId);
      return reply
        .type('application/json')
        .send(formatCheckpoint(deps.keyring, { tenantId, head, time: new Date(deps.now()) }));
    },
  });

  api.get('/audit/key', {
    config: { needs: 'nothing' },
    schema: { summary: 'The public key that checkpoints verify against, as PEM', security: [] },
    handler: (_request, reply) => reply.type('application/x-pem-file').send(deps.keyring.checkpointPublicKeyPem),
  });
}
