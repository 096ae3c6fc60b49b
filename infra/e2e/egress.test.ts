import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDatabase } from '@fusegate/prisma/testing';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import { afterAll, expect, test } from 'vitest';
import { makeCertificates } from '../platform/src/egress/fixtures/certificates.ts';
import { listen } from '../platform/src/egress/fixtures/listeners.ts';
import { toScript, withTools } from './bundles.ts';
import { bodyOf } from './http.ts';
import { startBackend } from './loopback.ts';
import { startStack, TEST_STORES } from './stack.ts';

const certificates = makeCertificates();
const folder = await mkdtemp(join(tmpdir(), 'fusegate-ca-'));
const caFile = join(folder, 'ca.pem');
await writeFile(caFile, `\uFEFF# Our own authority\n${certificates.ca}`.replaceAll('\n', '\r\n'));
const stack = await startStack({ env: { FUSEGATE_EGRESS_CA_FILE: caFile } });
afterAll(() => Promise.all([stack.close(), rm(folder, { recursive: true })]));

const script = await toScript(
  withTools(
    `f.query('get').withString('url', 'Where').handle(async ({ url }) => {
      const key = sdk.optionalCredential('API_KEY');
      const response = await fetch(url, { headers: { authorization: 'Basic ' + btoa('ann:' + key) } });
      return [...(key + (await response.text()))].join(' ');
    })`,
    `f.query('whoami').handle((_, ctx) => ctx.headers.authorization)`,
  ),
);
const querying = {
  script: `__fusegate.register({
    manifest: ${JSON.stringify({ name: 'db', version: '1', credentials: {}, tools: [{ id: 'sql', listing: { name: 'sql', inputSchema: { type: 'object' } } }] })},
    async handle({ params }, channel) {
      const answer = await channel.ask('query', { credential: 'DB', sql: params.arguments.sql, params: [] }).catch((error) => error.message);
      return { content: [{ type: 'text', text: JSON.stringify([answer, __fusegate.secret('DB')]) }] };
    },
  });`,
};

const textOf = async (call) => (await call).content[0].text;
// The connector spells out what it saw, which no masking of results would catch.
const get = async (server, url) => (await textOf(server.call('get', { url }))).replaceAll(' ', '');
const open = async (host, { tenantId }, ...ports) =>
  bodyOf(await host.api('PATCH', `/tenants/${tenantId}`, { egressOpenings: [{ cidr: '127.0.0.1/32', ports }] }));
const portOf = (url) => Number(new URL(url).port);

test('the operator alone opens a range and port, for one tenant, and closes it again', async () => {
  await using backend = await startBackend(() => 'hello');
  await using other = await startBackend();
  const [server, neighbour] = [await stack.deploy({ script }), await stack.deploy({ script })];
  const path = `/tenants/${server.tenantId}`;
  const { token } = bodyOf(await stack.api('POST', `${path}/tokens`, { name: 'owner', role: 'owner' }));
  expect((await stack.api('PATCH', path, { egressOpenings: [] }, { token })).status).toBe(403);
  expect((await stack.api('PATCH', path, { egressOpenings: [{ cidr: '10/8' }] })).status).toBe(400);

  await open(stack, server, portOf(backend.url));
  expect(await get(server, backend.url)).toContain('hello');
  expect(await get(server, other.url)).toContain('egressOpenings');
  expect(await get(neighbour, backend.url)).toContain('egressOpenings');
  await stack.api('PATCH', path, { egressOpenings: [] });
  expect(await get(server, backend.url)).toContain('egressOpenings');
  expect([backend.requests.length, other.connections()]).toEqual([1, 0]);
});

test('a sealed secret reaches its backend, and neither the connector nor the API gives it back', async () => {
  const value = 'sk_live_4f9a1c7e2b';
  await using backend = await startBackend(({ url, headers: { authorization } }) =>
    url === '/base64' ? btoa(authorization) : [authorization, atob(authorization.slice(6))],
  );
  const server = await stack.deploy({ script });
  await open(stack, server, portOf(backend.url));
  const secrets = `/servers/${server.id}/secrets`;
  const saved = await stack.api('PUT', `${secrets}/API_KEY`, { value: `${value}\r\n`, hosts: ['127.0.0.1'] });
  expect(saved.body.seal).toEqual({ hosts: ['127.0.0.1'], header: 'authorization' });

  const seen = await get(server, backend.url);
  expect(backend.requests[0].headers.authorization).toBe(`Basic ${btoa(`ann:${value}`)}`);
  expect(seen).toContain('ann:sealed_API_KEY_');
  expect(await get(server, `${backend.url}/base64`)).toContain('withheld');
  const said = [seen, (await stack.api('GET', secrets)).text, JSON.stringify(await stack.events(server.tenantId))];
  for (const text of [...said, stack.node.output()]) expect(text).not.toMatch(`${value}`);
  expect(seen).not.toContain(btoa(`ann:${value}`));

  await stack.api('PUT', `${secrets}/API_KEY`, { value: 'no-longer-sealed' });
  expect(await get(server, backend.url)).toContain('no-longer-sealed');
});

test('a seal that could not hold is refused', async () => {
  const { id } = await stack.createServer();
  const hosts = ['api.test'];
  for (const body of [
    { hosts },
    { value: 'long-enough', hosts: [] },
    { value: 'long-enough', hosts: ['https://api.test'] },
    { value: 'long-enough', header: 'x-key' },
    { value: 'long-enough', hosts, header: 'Host' },
    { value: 'long-enough', hosts, header: 'x-key', query: 'key' },
    { value: 'two\nlines', hosts },
    { value: 'short', hosts },
    { value: 'postgres://ann@db.test/shop', hosts },
    { value: 'postgres://ann@db.test/shop?sslkey=key.pem' },
  ]) {
    expect((await stack.api('PUT', `/servers/${id}/secrets/KEY`, body)).status).toBe(400);
  }
});

test("a server shows its client certificate to a backend that the operator's authority signed", async () => {
  const options = { ...certificates.server, ca: certificates.ca, requestCert: true };
  using backend = await listen(createHttpsServer(options, (_, response) => response.end('welcome')));
  const url = `https://127.0.0.1:${backend.port}`;
  const server = await stack.deploy({ script });
  await open(stack, server, backend.port);
  const path = `/servers/${server.id}/client-certificate`;
  const { cert, key } = certificates.client;
  const body = { certificate: key + cert, key, hosts: ['127.0.0.1'] };

  const tokenOf = async (tenantId, role) =>
    bodyOf(await stack.api('POST', `/tenants/${tenantId}/tokens`, { name: role, role })).token;
  const tokens = ['', await tokenOf(server.tenantId, 'viewer'), await tokenOf(await stack.createTenant(), 'owner')];
  const refusals = await Promise.all(tokens.map((token) => stack.api('PUT', path, body, { token })));
  expect(refusals.map(({ status }) => status)).toEqual([401, 403, 404]);
  expect((await stack.api('PUT', path, { ...body, key: certificates.server.key })).status).toBe(400);

  bodyOf(await stack.api('PUT', path, body));
  expect(await get(server, url)).toContain('welcome');
  const described = await stack.api('GET', path);
  expect(Object.keys(described.body)).toEqual(['hosts', 'subject', 'fingerprint', 'expiresAt']);
  expect((await stack.api('DELETE', path)).status).toBe(204);
  expect(await get(server, url)).not.toContain('welcome');
});

test('the identity token verifies against the published keys, and is no credential at the gateway', async () => {
  const server = await stack.deploy({ script });
  const token = (await textOf(server.call('whoami'))).replace('Bearer ', '');
  const keys = createRemoteJWKSet(new URL('/.well-known/jwks.json', stack.url));
  const { payload } = await jwtVerify(token, keys, { issuer: stack.url, audience: server.url });
  expect(payload).toMatchObject({ sub: server.tokenId, tenant_id: server.tenantId });
  expect((await server.rpc('tools/list', {}, { token })).status).toBe(401);
});

test.runIf(TEST_STORES)(
  "a connector reaches a PostgreSQL without seeing its URL, but never the platform's",
  async () => {
    const DB = await createDatabase(TEST_STORES.databaseUrl);
    await using embedded = await startStack({ stores: null });
    const [refused, served] = await Promise.all(
      [stack, embedded].map(async (host) => {
        const server = await host.deploy(querying, { secrets: { DB } });
        await open(host, server, portOf(DB));
        return JSON.parse(await textOf(server.call('sql', { sql: 'SELECT 1 AS one' })));
      }),
    );
    expect(refused[0]).toContain('belongs to the platform');
    expect(served).toEqual([{ rows: [{ one: 1 }], rowCount: 1 }, expect.stringMatching(/^sealed_DB_\w{16}$/)]);
  },
);

test('HTTPS_PROXY carries the traffic of connectors, and a bad setting stops the start', async () => {
  await using backend = await startBackend();
  const asked = [];
  const refuse = ({ url }, socket) => (asked.push(url), socket.end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  using proxy = await listen(createServer().on('connect', refuse));
  const server = await stack.deploy({ script });
  await open(stack, server, portOf(backend.url));

  await stack.restart('SIGTERM', { https_proxy: `127.0.0.1:${proxy.port}` });
  expect(await get(server, backend.url)).toContain('HTTP403');
  expect([asked, backend.connections()]).toEqual([[new URL(backend.url).host], 0]);
  await expect(stack.restart('SIGTERM', { FUSEGATE_EGRESS_CA_FILE: folder })).rejects.toThrow(
    'must name a file of PEM',
  );
});
