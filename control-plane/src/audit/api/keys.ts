import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { actorOf } from '../../access/guard.ts';
import { timeSchema, type Api } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { INSTALLATION, recordChange } from '../change.ts';
import { listKeys } from '../checkpoint.ts';
import { fileOf } from './shapes.ts';

const keySchema = z.object({ id: z.string(), publicKeyPem: z.string(), createdAt: timeSchema });

export function addKeyRoutes(api: Api, deps: Deps): void {
  api.get('/audit/key', {
    config: { needs: 'nothing' },
    schema: {
      summary: 'The public key that checkpoints verify against, as PEM',
      querystring: z.object({ all: z.stringbool().optional().describe('Adds the retired keys after it') }),
      response: { 200: fileOf('The key', 'application/x-pem-file') },
      security: [],
    },
    async handler(request, reply) {
      const keys = await listKeys(deps, request.query.all ? undefined : 1);
      return reply.type('application/x-pem-file').send(keys.map(({ publicKeyPem }) => publicKeyPem).join(''));
    },
  });

  api.get('/audit/keys', {
    config: { needs: 'operator' },
    schema: {
      summary: 'List the checkpoint keys; the first one signs',
      response: { 200: z.object({ items: z.array(keySchema), nextCursor: z.null() }) },
    },
    handler: async () => ({ items: await listKeys(deps), nextCursor: null }),
  });

  api.post('/audit/keys', {
    config: { needs: 'operator' },
    schema: { summary: 'Sign checkpoints with a new key from now on', response: { 201: keySchema } },
    async handler(request, reply) {
      const salt = randomUUID();
      const key = deps.keyring.checkpointKey(salt);
      const { createdAt } = await deps.db.unscoped.$transaction(async (tx) => {
        await recordChange(
          tx,
          { actor: actorOf(request), tenantId: INSTALLATION },
          { type: 'audit.key_rotated', keyId: key.id },
        );
        return tx.auditKey.create({ data: { salt } });
      });
      return reply.code(201).send({ ...key, createdAt });
    },
  });
}
