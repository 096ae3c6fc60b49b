import { randomBytes } from 'node:crypto';
import { createKeyring } from '@fusegate/platform';
import { createLocalJWKSet, decodeJwt, jwtVerify } from 'jose';
import { expect, test } from 'vitest';
import { createIdentity, REUSE_MS } from './identity.ts';

const publicUrl = 'https://gateway.test';
const masterKey = randomBytes(32);
const principal = { kind: 'jwt', id: 'p1', name: 'ann', tenantId: 't1', groups: ['ops'], claims: { private: 1 } };
const server = { id: 's1', timeoutMs: 30_000 };
const start = (key = masterKey, now = Date.now) => createIdentity({ keyring: createKeyring(key), publicUrl, now });
const tokenOf = ({ authorization }) => authorization.replace('Bearer ', '');

test("a token verifies against any node's keys, for its own server and installation only", async () => {
  const token = tokenOf(await start().headersFor(principal, server));
  const { jwks } = start();
  const verify = (keys, id) =>
    jwtVerify(token, createLocalJWKSet(keys), { issuer: publicUrl, audience: `${publicUrl}/mcp/${id}` });

  const { payload } = await verify(jwks, 's1');
  expect(payload).toMatchObject({ sub: 'p1', kind: 'jwt', name: 'ann', tenant_id: 't1', groups: ['ops'] });
  expect(JSON.stringify(payload)).not.toContain('private');
  expect(jwks.keys[0]).not.toHaveProperty('d');
  await expect(verify(jwks, 's2')).rejects.toThrow('aud');
  await expect(verify(start(randomBytes(32)).jwks, 's1')).rejects.toThrow('no applicable key');
});

test('a token is reused until it is old or a claim changes, and outlasts the last call that gets it', async () => {
  let nowMs = 1_800_000_000_000;
  const identity = start(masterKey, () => nowMs);
  const first = await identity.headersFor(principal, server);
  nowMs += REUSE_MS - 1;
  expect(identity.headersFor({ ...principal }, server)).toBe(first);
  expect(decodeJwt(tokenOf(first)).exp * 1000).toBeGreaterThan(nowMs + server.timeoutMs);
  nowMs += 1;
  expect(await identity.headersFor(principal, server)).not.toEqual(first);

  const claims = async (...args) => decodeJwt(tokenOf(await identity.headersFor(...args)));
  expect((await claims(principal, { ...server, timeoutMs: 600_000 })).exp * 1000).toBeGreaterThan(nowMs + 600_000);
  expect(await claims(principal, { ...server, id: 's2' })).toMatchObject({ aud: `${publicUrl}/mcp/s2` });
  expect(await claims({ ...principal, groups: [] }, { ...server, id: 's2' })).toMatchObject({ groups: [] });
});
