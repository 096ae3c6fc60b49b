import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { createServer as createTlsServer } from 'node:tls';
import { brotliCompressSync, constants, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_CONNECTIONS } from './dial.ts';
import { makeCertificates } from './fixtures/certificates.ts';
import { listen } from './fixtures/listeners.ts';
import { createEgress, parseCidrs, parseProxy } from './index.ts';

const certificates = makeCertificates();
const policy = { tenantId: 'acme', allowHosts: null };
const denied = { code: 'egress_denied' };
const sayOk = (_request, response) => response.end('ok');

function guard({ open = '127.0.0.1', ...settings } = {}) {
  const resolve = async () => ['127.0.0.1'];
  const egress = createEgress({ allowPrivate: parseCidrs(open), neverDial: [], resolve, ...settings });
  onTestFinished(() => egress.close());
  return egress;
}

const read = async (response) => (await response).text();

test('no spelling or name of a closed address gets a connection', async () => {
  using closed = await listen(createServer(sayOk));
  const egress = guard({ open: '' });
  for (const host of ['127.0.0.1', '127.1', '2130706433', '0x7f000001', '0177.0.0.1', '[::ffff:7f00:1]', 'api.test']) {
    const fetch = egress.fetchFor({ ...policy, allowsPlaintext: true });
    await expect(fetch(`http://${host}:${closed.port}`)).rejects.toMatchObject(denied);
  }
  const endpoint = { host: 'api.test', port: closed.port, isEncrypted: false };
  await expect(egress.connect(policy, endpoint)).rejects.toMatchObject(denied);
  await expect(egress.check(policy, endpoint)).rejects.toMatchObject(denied);
  expect(closed.sockets).toEqual([]);
  expect(await read(guard().fetchFor(policy)(`http://127.1:${closed.port}`))).toBe('ok');
});

test('a name that is rebound to a closed address is refused, and is looked up once a connection', async () => {
  using open = await listen(createServer((_, response) => response.setHeader('connection', 'close').end('ok')));
  using closed = await listen(createServer(sayOk), '127.0.0.2', open.port);
  const resolve = vi.fn().mockResolvedValueOnce(['127.0.0.1']).mockResolvedValue(['127.0.0.2']);
  const fetch = guard({ resolve }).fetchFor(policy);
  expect(await read(fetch(`http://api.test:${open.port}`))).toBe('ok');
  await expect(fetch(`http://api.test:${open.port}`)).rejects.toMatchObject(denied);
  expect([resolve.mock.calls.length, closed.sockets.length]).toEqual([2, 0]);
});

test('a host outside the allow-list is not even looked up', async () => {
  using backend = await listen(createServer((request, response) => response.end(request.headers.host)));
  const resolve = vi.fn(async () => ['127.0.0.1']);
  const fetch = guard({ resolve }).fetchFor({ ...policy, allowHosts: ['*.api.test'] });
  await expect(fetch(`http://data.other.test:${backend.port}`)).rejects.toThrow('egressHosts');
  expect(resolve).not.toHaveBeenCalled();
  const host = `eu.api.test:${backend.port}`;
  expect(await read(fetch(`http://${host}`, { headers: { host: 'other.test' } }))).toBe(host);
});

test('a kept connection serves neither another tenant nor its own once the opening is gone', async () => {
  using backend = await listen(createServer(sayOk));
  const egress = guard({ open: '' });
  const url = `http://127.0.0.1:${backend.port}`;
  expect(await read(egress.fetchFor({ ...policy, openings: [{ cidr: '127.0.0.1' }] })(url))).toBe('ok');
  await expect(egress.fetchFor({ ...policy, tenantId: 'globex' })(url)).rejects.toMatchObject(denied);
  await expect(egress.fetchFor(policy)(url)).rejects.toMatchObject(denied);
  expect(backend.sockets).toHaveLength(1);
});

test('each redirect is judged again, and credentials stay with their origin', async () => {
  using closed = await listen(createServer(sayOk), '127.0.0.2');
  using backend = await listen(
    createServer(
      (request, response) =>
        void text(request).then((body) => {
          const [, status, location] = request.url.split('/').map(decodeURIComponent);
          const seen = { method: request.method, ...request.headers, body };
          if (status === 'loop') response.writeHead(302, { location: '/loop' }).end();
          else response.writeHead(Number(status) || 200, location ? { location } : {}).end(JSON.stringify(seen));
        }),
    ),
  );
  const origin = `http://api.test:${backend.port}`;
  const fetch = guard().fetchFor({ ...policy, allowHosts: ['api.test', 'cdn.test', '127.0.0.2'] });
  const sending = { method: 'POST', body: 'hi', headers: { authorization: 'a', 'x-api-key': 'b', cookie: 'c' } };
  const via = (status, location, init?) =>
    fetch(`${origin}/${status}/${encodeURIComponent(location)}`, { ...sending, ...init });

  for (const location of [`http://127.0.0.2:${closed.port}`, `http://other.test:${backend.port}`, 'data:,x']) {
    await expect(via(302, location)).rejects.toMatchObject(denied);
  }
  expect(closed.sockets).toEqual([]);
  expect(await (await via(307, '/')).json()).toMatchObject({ method: 'POST', body: 'hi', ...sending.headers });
  const moved = await via(303, `http://cdn.test:${backend.port}/`);
  expect(moved).toMatchObject({ redirected: true, url: `http://cdn.test:${backend.port}/` });
  const seen = await moved.json();
  expect(seen).toMatchObject({ method: 'GET', body: '' });
  expect(Object.keys(sending.headers).filter((name) => name in seen)).toEqual([]);
  expect((await via(302, '/', { redirect: 'manual' })).status).toBe(302);
  await expect(via(302, '/', { redirect: 'error' })).rejects.toThrow('redirect');
  await expect(fetch(`${origin}/loop`)).rejects.toThrow('more than 10 times');
});

test.each([
  ['identity', (bytes) => bytes],
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } })],
  ['zstd', zstdCompressSync],
])('a response in %s is capped by its decompressed size', async (encoding, compress) => {
  using backend = await listen(
    createServer((request, response) =>
      response.setHeader('content-encoding', encoding).end(compress(Buffer.alloc(Number(request.url.slice(1))))),
    ),
  );
  const fetch = guard().fetchFor(policy, { maxResponseBytes: 100_000 });
  const get = (size, method = 'GET') => read(fetch(`http://api.test:${backend.port}/${size}`, { method }));
  await expect(get(100_001)).rejects.toMatchObject({ code: 'request_limit_exceeded' });
  await expect(get(32_000_000)).rejects.toMatchObject({ code: 'request_limit_exceeded' });
  expect(await get(100_000)).toHaveLength(100_000);
  expect(await get(1, 'HEAD')).toBe('');
});

test('a body is streamed, and its connection ends when it is cancelled, aborted or overdue', async () => {
  using backend = await listen(createServer((_, response) => response.write('first')));
  const egress = guard();
  const url = `http://api.test:${backend.port}`;
  const reader = (await egress.fetchFor(policy)(url)).body.getReader();
  expect(String((await reader.read()).value)).toBe('first');
  await reader.cancel();
  const controller = new AbortController();
  const aborted = await egress.fetchFor(policy)(url, { signal: controller.signal });
  controller.abort();
  await expect(aborted.text()).rejects.toThrow('aborted');
  await expect(read(egress.fetchFor(policy, { timeoutMs: 50 })(url))).rejects.toThrow('ETIMEDOUT');
  const served = () => backend.sockets.filter((socket) => socket.bytesRead > 0 && !socket.destroyed);
  await vi.waitFor(() => expect(served()).toEqual([]), 9000);
});

test('a resolver that never answers does not outlast the deadline', async () => {
  const fetch = guard({ resolve: () => new Promise(() => {}) }).fetchFor(policy, { timeoutMs: 20 });
  await expect(fetch('https://api.test')).rejects.toThrow('ETIMEDOUT');
});

test("the connections of a tenant's servers are capped, apart from its sinks' and its neighbour's", async () => {
  using backend = await listen(createTcpServer());
  const lookup = Promise.withResolvers();
  const egress = guard({ resolve: () => lookup.promise });
  const dial = (who, host = '127.0.0.1') =>
    egress.connect({ ...policy, serverId: 's', ...who }, { host, port: backend.port, isEncrypted: false });
  const stalled = Promise.allSettled(Array.from({ length: MAX_CONNECTIONS - 1 }, () => dial({}, 'slow.test')));
  await dial({});
  await expect(dial({ serverId: 'other' })).rejects.toMatchObject({ code: 'request_limit_exceeded' });
  await Promise.all([dial({ serverId: undefined }), dial({ tenantId: 'globex' })]);
  lookup.reject(new Error('unknown'));
  await stalled;
  await dial({});
});

test('TLS needs a trusted authority and the right name, and a client certificate is shown to its hosts only', async () => {
  const options = { ...certificates.server, ca: certificates.ca, requestCert: true, rejectUnauthorized: false };
  using backend = await listen(
    createHttpsServer(options, ({ socket }, response) =>
      response.end(socket.getPeerCertificate().subject?.CN ?? 'none'),
    ),
  );
  const at = (host) => `https://${host}:${backend.port}`;
  await expect(guard().fetchFor(policy)(at('api.test'))).rejects.toThrow('FUSEGATE_EGRESS_CA_FILE');

  const egress = guard({ ca: [certificates.ca] });
  const fetch = egress.fetchFor({ ...policy, certificate: { id: '1', hosts: ['api.test'], ...certificates.client } });
  await expect(fetch(at('other.test'))).rejects.toThrow('ERR_TLS_CERT_ALTNAME_INVALID');
  expect(await read(fetch(at('api.test')))).toBe('client');
  expect(await read(fetch(at('127.0.0.1')))).toBe('none');
  expect(await read(egress.fetchFor(policy)(at('api.test')))).toBe('none');
});

test('connect gives a TCP or a verified TLS socket', async () => {
  using plain = await listen(createTcpServer((socket) => socket.end('plain')));
  using secure = await listen(createTlsServer(certificates.server, (socket) => socket.end('secure')));
  const egress = guard({ ca: [certificates.ca] });
  const host = 'api.test';
  expect(await text(await egress.connect(policy, { host, port: plain.port, isEncrypted: false }))).toBe('plain');
  expect(await text(await egress.connect(policy, { host, port: secure.port, isEncrypted: true }))).toBe('secure');
  await expect(guard().connect(policy, { host, port: secure.port, isEncrypted: true })).rejects.toMatchObject({
    code: 'egress_failed',
  });
});

test.each(['http', 'https'])('an %s proxy is asked for the address that was checked', async (scheme) => {
  using backend = await listen(createHttpsServer(certificates.server, sayOk));
  const tunnels = [];
  const server = scheme === 'https' ? createHttpsServer(certificates.server) : createServer();
  server.on('connect', ({ url, headers }, socket) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa('ann:p@ss')}`) return socket.end('HTTP/1.1 407 No\r\n\r\n');
    tunnels.push(url);
    const onward = connect(backend.port, '127.0.0.1').on('error', () => {});
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  using proxy = await listen(server);
  const through = ({ login = 'ann:p%40ss', noProxy = '', takesNames = false, ...settings }) => {
    const url = `${scheme}://${login}@127.0.0.1:${proxy.port}`;
    const egress = guard({ ca: [certificates.ca], proxy: parseProxy({ url, noProxy, takesNames }), ...settings });
    return read(egress.fetchFor(policy)(`https://api.test:${backend.port}`));
  };
  const unknown = () => Promise.reject(Object.assign(new Error(), { code: 'ENOTFOUND' }));

  await expect(through({ open: '' })).rejects.toMatchObject(denied);
  await expect(through({ open: '', takesNames: true })).rejects.toMatchObject(denied);
  await expect(through({ resolve: unknown })).rejects.toThrow('ENOTFOUND');
  expect(await through({ noProxy: 'api.test' })).toBe('ok');
  expect(proxy.sockets).toEqual([]);
  await expect(through({ login: 'ann:wrong' })).rejects.toThrow('407');
  expect([await through({}), await through({ resolve: unknown, takesNames: true })]).toEqual(['ok', 'ok']);
  expect(tunnels).toEqual([`127.0.0.1:${backend.port}`, `api.test:${backend.port}`]);
});

test('an observer hears of answers and refusals, and of no path or header', async () => {
  using backend = await listen(createServer((_, response) => response.writeHead(204).end()));
  const egress = guard();
  const events = [];
  egress.observe((event) => events.push(event));
  const fetch = egress.fetchFor({ ...policy, serverId: 's', allowHosts: ['api.test'] }, { callId: 'c' });
  await fetch(`http://api.test:${backend.port}/private?key=1`, { method: 'DELETE' });
  await expect(fetch(`http://other.test:${backend.port}/private`)).rejects.toMatchObject(denied);
  const common = { tenantId: 'acme', serverId: 's', callId: 'c', durationMs: expect.any(Number) };
  expect(events).toEqual([
    { ...common, method: 'DELETE', host: `api.test:${backend.port}`, outcome: 'ok', status: 204 },
    { ...common, method: 'GET', host: `other.test:${backend.port}`, outcome: 'egress_denied' },
  ]);
});
