import { keyIdOf } from '@fusegate/platform/keys';
import * as z from 'zod';
import { actorOf } from '../../access/guard.ts';
import { timeSchema, type Api } from '../../api/shapes.ts';
import type { Deps } from '../../deps.ts';
import { INSTALLATION, recordChange } from '../change.ts';
import { addCheckpointKey, listKeys } from '../checkpoint.ts';
import { fileOf } from './shapes.ts';

const keySchema = z.object({
  id: z.string(),
  publicKeyPem: z.string(),
  createdAt: timeSchema,
  isLeaked: z.boolean().describe('Its master key has leaked, so others can sign with it'),
});

export function addKeyRoutes(api: Api, deps: Deps): void {
  api.get('/audit/key', {
    config: { needs: 'nothing' },
    schema: {
      summary: 'The public key that checkpoints verify against, as PEM',
      querystring: z.object({
        all: z.stringbool().optional().describe('Adds the retired keys after it, save those that have leaked'),
      }),
      response: { 200: fileOf('The key', 'application/x-pem-file') },
      security: [],
    },
    async handler(request, reply) {
      const keys = await listKeys(deps, request.query.all ? undefined : 1);
      return reply
        .type('application/x-pem-file')
        .send(keys.map((key) => (key.isLeaked ? '' : key.publicKeyPem)).join(''));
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
      const created = await deps.db.unscoped.$transaction(async (tx) => {
        const [{ check }] = await tx.$queryRaw<
          [{ check: string }]
        >`SELECT key_check AS check FROM installation FOR SHARE`;
        const key = await addCheckpointKey(tx, deps.keyring, keyIdOf(check));
        const scope = { actor: actorOf(request), tenantId: INSTALLATION };
        await recordChange(tx, scope, { type: 'audit.key_rotated', keyId: key.id });
        return key;
      });
      return reply.code(201).send(created);
    },
  });
}
