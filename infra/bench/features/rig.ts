// What all rows share: one production stack, a backend, and an issuer of JWTs.
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import type { Code } from '../../e2e/bundles.ts';
import { bodyOf } from '../../e2e/http.ts';
import { listenOnLoopback, startBackend } from '../../e2e/loopback.ts';
import type { TestServer } from '../../e2e/stack.ts';
import { NEVER_MET, startFusegate, type Fusegate } from '../contenders.ts';
import { findOrders } from '../orders.ts';

export interface Rig extends AsyncDisposable {
  fusegate: Fusegate;
  /** `GET /N` there answers with N orders. */
  backendUrl: string;
  issuer: string;
  /** The body of a successful request to the admin API. */
  api(method: string, path: string, body?: object): Promise<ReturnType<typeof bodyOf>>;
  /** With a rate limit, in the one tenant. */
  deploy(code: Code, secrets?: Record<string, string>): Promise<TestServer>;
  /** Lets the issuer's JWTs call the server, and signs one. */
  admitJwt(server: TestServer): Promise<string>;
}

export async function startRig(nodeFlags?: string[]): Promise<Rig> {
  await using opened = new AsyncDisposableStack();
  const bodies = new Map<string, Buffer>();
  const backend = createServer(({ url = '' }, response) => {
    const body = bodies.getOrInsertComputed(url, () =>
      Buffer.from(JSON.stringify(findOrders('acme', Number(url.slice(1))))),
    );
    response.setHeader('content-type', 'application/json').end(body);
  });
  opened.defer(() => backend.close().closeAllConnections());
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const { url: issuer } = opened.use(await startBackend(async () => ({ keys: [await exportJWK(publicKey)] })));
  const fusegate = opened.use(await startFusegate('production', { nodeFlags }));
  const { tenantId } = fusegate.server;
  const api: Rig['api'] = async (...request) => bodyOf(await fusegate.stack.api(...request));
  const { id: issuerId } = await api('POST', `/tenants/${tenantId}/issuers`, { issuer, jwksUrl: issuer });
  const backendUrl = `http://127.0.0.1:${await listenOnLoopback(backend)}`;
  const running = opened.move();
  return {
    fusegate,
    backendUrl,
    issuer,
    api,
    async deploy(code, secrets) {
      const server = await fusegate.stack.deploy(code, { tenantId, secrets });
      await api('PATCH', `/servers/${server.id}`, { rateLimit: NEVER_MET });
      return server;
    },
    async admitJwt({ id, url }) {
      await api('POST', `/servers/${id}/access`, { issuerId, tools: ['*'] });
      return await new SignJWT({ iss: issuer, sub: 'bench', aud: url })
        .setProtectedHeader({ alg: 'ES256' })
        .setExpirationTime('1h')
        .sign(privateKey);
    },
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
