// The private key goes in and never comes out, to a connector least of all.
import { createPrivateKey, randomUUIDv7, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { CLIENT_KEY_NAME } from '@fusegate/platform';
import { hostPatternSchema, splitCertificates } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { serverScopeOf } from '../access/guard.ts';
import { recordChange } from '../audit/change.ts';
import type { Deps } from '../deps.ts';
import { NO_CONTENT, serverPath, timeSchema, type Api } from './shapes.ts';

const PATH = '/servers/:serverId/client-certificate';

const pemSchema = z.string().trim().min(1).max(32_768);
const bodySchema = z.strictObject({
  certificate: pemSchema.describe('The chain as PEM, its own certificate first'),
  key: pemSchema.describe('The private key as PEM, without a passphrase'),
  hosts: z.array(hostPatternSchema).min(1).max(50).describe('The hosts that it is shown to'),
});
const summarySchema = z.object({
  hosts: z.array(z.string()),
  subject: z.string(),
  fingerprint: z.string(),
  expiresAt: timeSchema,
});

function summarise({ hosts, chain }: { hosts: string[]; chain: string }): z.output<typeof summarySchema> {
  const { subject, fingerprint256, validToDate } = new X509Certificate(chain);
  return { hosts, subject: subject ?? '', fingerprint: fingerprint256, expiresAt: validToDate };
}

/** Keeps the certificates alone: a combined file holds the key too, and the chain is stored unencrypted. */
function readChain({ certificate, key }: z.output<typeof bodySchema>): string {
  try {
    const chain = splitCertificates(certificate).join('');
    createSecureContext({ cert: chain, key });
    if (new X509Certificate(chain).checkPrivateKey(createPrivateKey(key))) return chain;
  } catch {
    // Refused below, in words that cannot quote the key.
  }
  throw new Fault('bad_request', 'Send a PEM certificate and its own PEM private key, without a passphrase.');
}

function notSet(): Fault {
  return new Fault('not_found', 'This server has no client certificate.');
}

export function addClientCertificateRoutes(api: Api, { db, keyring, notices }: Deps): void {
  api.put(PATH, {
    config: { needs: 'developer' },
    schema: {
      summary: "Set a server's TLS client certificate",
      params: serverPath,
      body: bodySchema,
      response: { 200: summarySchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const { tenantId, serverId } = scope;
      const { hosts, key } = request.body;
      const ciphertext = keyring.encrypt({ tenantId, serverId, name: CLIENT_KEY_NAME }, key);
      const update = { id: randomUUIDv7(), hosts, chain: readChain(request.body), ciphertext };
      const summary = summarise(update);
      await db.asTenant(tenantId, async (tx) => {
        await recordChange(tx, scope, { type: 'client_certificate.set', hosts, fingerprint: summary.fingerprint });
        const create = { ...update, tenantId, serverId };
        await tx.clientCertificate.upsert({ where: { tenantId_serverId: { tenantId, serverId } }, create, update });
      });
      await notices.announce(serverId);
      return summary;
    },
  });

  api.get(PATH, {
    config: { needs: 'viewer' },
    schema: {
      summary: "Describe a server's TLS client certificate",
      params: serverPath,
      response: { 200: summarySchema },
    },
    async handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      const row = await db.asTenant(tenantId, (tx) => tx.clientCertificate.findFirst({ where: { serverId } }));
      if (!row) throw notSet();
      return summarise(row);
    },
  });

  api.delete(PATH, {
    config: { needs: 'developer' },
    schema: {
      summary: "Delete a server's TLS client certificate",
      params: serverPath,
      response: NO_CONTENT,
    },
    async handler(request, reply) {
      const scope = serverScopeOf(request);
      await db.asTenant(scope.tenantId, async (tx) => {
        const { count } = await tx.clientCertificate.deleteMany({ where: { serverId: scope.serverId } });
        if (count === 0) throw notSet();
        await recordChange(tx, scope, { type: 'client_certificate.deleted' });
      });
      await notices.announce(scope.serverId);
      return reply.code(204).send();
    },
  });
}
