import { verify } from 'node:crypto';
import { once } from 'node:events';
import { Webhook } from 'standardwebhooks';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { toScript, withTools } from './bundles.ts';
import { bodyOf } from './http.ts';
import { startBackend } from './loopback.ts';
import { startHttpStandIn } from './siem/over-http.ts';
import { eventsIn, startStackForSinks } from './siem/stack.ts';
import { POISON } from './siem/stand-in.ts';
import { startSyslogStandIn } from './siem/syslog.ts';
import { TEST_STORES } from './stack.ts';

const HTTP_KINDS = ['splunk', 'datadog', 'elasticsearch', 'otlp', 'webhook'];
const KINDS = [...HTTP_KINDS, 'syslog'];
const HOSTILE = ['a\0b', 'a\n{"delete":{}}\r\n', '\ud800x', '=cmd|"/c"!A1', '"},"type":"x"', '9 <0>1 é😀\u2028\\'];
const patiently = { timeout: 40_000, interval: 100 };

const stack = await startStackForSinks();
afterAll(() => stack.close());
const connector = { script: await toScript(withTools(`f.query('ping').handle(async () => 'pong')`)) };

const until = (condition) => vi.waitUntil(condition, patiently);
const startStandIn = (kind) => (kind === 'syslog' ? startSyslogStandIn() : startHttpStandIn(kind));
const callMany = (server, count) => Promise.all(Array.from({ length: count }, () => server.call('ping')));

async function addSink(tenantId, settings) {
  const created = bodyOf(await stack.api('POST', `/tenants/${tenantId}/sinks`, settings));
  const path = `/tenants/${tenantId}/sinks/${created.id}`;
  const read = async () => bodyOf(await stack.api('GET', path));
  const becomes = (state) => vi.waitFor(async () => expect(await read()).toMatchObject(state), patiently);
  return { created, path, read, becomes };
}

/** The log as it is now, once the sink's cursor has passed its end. */
async function caughtUp(tenantId, sink) {
  const events = await stack.events(tenantId);
  await until(async () => (await sink.read()).deliveredSeq >= events.length);
  return events;
}

const upTo = (events, taken) => eventsIn(taken).filter(({ seq }) => seq <= events.length);

// One tenant's log, which all six are sent at once: full batches, and text that tries to be more than text.
const busy = await stack.deploy(connector);
for (const name of HOSTILE) await busy.rpc('tools/call', { name }, { headers: { 'user-agent': '=1+1 "\\' } });
for (let round = 0; round < 25; round++) await callMany(busy, 50);

describe.concurrent.for(KINDS)('%s', (kind) => {
  test('gets the whole log in order, unchanged, and a checkpoint that verifies', async () => {
    await using siem = await startStandIn(kind);
    const events = await caughtUp(busy.tenantId, await addSink(busy.tenantId, siem.settings));
    expect(upTo(events, siem.taken)).toEqual(events);
    expect(events.map(({ tool }) => tool?.toWellFormed())).toEqual(
      expect.arrayContaining(HOSTILE.map((name) => name.toWellFormed())),
    );

    const { signature, ...stated } = siem.taken.find(({ type }) => type === 'checkpoint');
    const covered = Buffer.from(JSON.stringify(stated).slice(0, -1));
    const key = (await stack.api('GET', '/audit/key')).text;
    expect(verify(null, covered, key, Buffer.from(signature, 'base64'))).toBe(true);
    expect(stated.head).toBe(siem.taken.find(({ seq }) => seq === stated.size).hash);
    expect(siem.violations).toEqual([]);
  });

  test('loses nothing through an outage, throttling and a broken connection', async () => {
    await using siem = await startStandIn(kind);
    const server = await stack.deploy(connector);
    const sink = await addSink(server.tenantId, siem.settings);
    await caughtUp(server.tenantId, sink);

    await siem.stop();
    await callMany(server, 10);
    await sink.becomes({ isFailing: true, lagEvents: expect.toSatisfy(Boolean) });
    expect(await sink.read()).toMatchObject({
      lastError: expect.stringContaining('127.0.0.1'),
      lagMs: expect.toSatisfy(Boolean),
    });
    await siem.resume();
    let events = await caughtUp(server.tenantId, sink);

    for (const trouble of ['unavailable', 'throttled', 'broken']) {
      siem.troubles.push(trouble);
      await callMany(server, 10);
      events = await caughtUp(server.tenantId, sink);
      expect(siem.troubles).toEqual([]);
    }
    expect(upTo(events, siem.taken)).toEqual(events);
    expect(await sink.read()).toMatchObject({ setAside: 0 });
    expect(siem.violations).toEqual([]);
  });
});

describe.concurrent.for(HTTP_KINDS)('%s', (kind) => {
  test('has an event that it refuses set aside, and gets the rest', async () => {
    await using siem = await startStandIn(kind);
    const server = await stack.deploy(connector);
    for (const name of ['ping', POISON, POISON, 'ping', 'ping', POISON, 'ping'])
      await server.rpc('tools/call', { name });
    const sink = await addSink(server.tenantId, siem.settings);
    const events = await caughtUp(server.tenantId, sink);
    expect(upTo(events, siem.taken)).toEqual(events.filter(({ tool }) => tool !== POISON));
    expect(siem.taken.filter(({ seq }) => seq)).toEqual(eventsIn(siem.taken));
    expect(await sink.read()).toMatchObject({ setAside: 3, isFailing: false });

    const { items } = bodyOf(await stack.api('GET', `${sink.path}/set-aside`));
    for (const { id, seq } of events.filter(({ tool }) => tool === POISON)) {
      // OTLP tells how many, and not which.
      const item = items.find(({ firstSeq, lastSeq }) => firstSeq <= seq && seq <= lastSeq);
      expect(item).toMatchObject(kind === 'otlp' ? { reason: 'Partial success bad record' } : { eventId: id });
    }
    expect(siem.violations).toEqual([]);
  });

  test('waits for a wrong token to be put right', async () => {
    await using siem = await startStandIn(kind);
    const tenantId = await stack.createTenant();
    const sink = await addSink(tenantId, { ...siem.settings, token: 'wrong' });
    const error = expect.stringMatching(/^HTTP 40[13]/);
    await sink.becomes({ lastError: error, deliveredSeq: 0, setAside: 0 });
    expect((await stack.api('POST', `${sink.path}/test`)).body).toMatchObject({ ok: false, error });

    bodyOf(await stack.api('PATCH', sink.path, { token: siem.settings.token }));
    const events = await caughtUp(tenantId, sink);
    expect(upTo(events, siem.taken)).toEqual(events);
    expect((await stack.api('POST', `${sink.path}/test`)).body).toMatchObject({ ok: true, error: null });
    expect(siem.taken).toContainEqual(expect.objectContaining({ type: 'sink.test' }));
  });
});

describe.concurrent('delivery', () => {
  test.for([
    ['splunk', 400, { text: 'Incorrect index', code: 7, 'invalid-event-number': 1 }],
    ['splunk', 400, { text: 'Invalid data format', code: 6, 'invalid-event-number': 0 }],
    ['webhook', 400, {}],
    ['webhook', 307, {}],
    ['datadog', 200, '<html>Sign in</html>'],
  ])('%s answering everything with %i %j has nothing set aside or skipped', async ([kind, status, body]) => {
    const headers = {
      location: '/elsewhere',
      'content-type': typeof body === 'string' ? 'text/html' : 'application/json',
    };
    await using backend = await startBackend((_, response) =>
      response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body)),
    );
    const sink = await addSink(await stack.createTenant(), { kind, url: backend.url, token: 'secret-token' });
    await sink.becomes({ isFailing: true, deliveredSeq: 0, setAside: 0 });
    expect(backend.requests.map(({ url }) => url)).not.toContain('/elsewhere');
  });

  test.for(HTTP_KINDS)('%s has a reply that is far larger than its request refused unread', async (kind) => {
    const reply = `{"errors":true,"items":[${'0,'.repeat(500_000)}0]}`;
    await using backend = await startBackend((_, response) => response.writeHead(200).end(reply));
    const sink = await addSink(await stack.createTenant(), { kind, url: backend.url });
    await sink.becomes({ deliveredSeq: 0, lastError: expect.stringContaining('bytes') });
  });

  test('sinks that hang hold up neither a call nor another sink', async () => {
    let closed = 0;
    await using hanging = await startBackend((_, response) => once(response, 'close').then(() => closed++));
    await using siem = await startStandIn('splunk');
    const server = await stack.deploy(connector);
    const dead = await Promise.all(HTTP_KINDS.map((kind) => addSink(server.tenantId, { kind, url: hanging.url })));
    await until(() => hanging.requests.length === 5);
    await callMany(server, 20);
    await caughtUp(server.tenantId, await addSink(server.tenantId, siem.settings));
    // Their first requests have not even timed out.
    for (const sink of dead) expect(await sink.read()).toMatchObject({ deliveredSeq: 0, lastError: null });

    // Deleting one frees its job, or a tenant could take every place with sinks that no longer count against it.
    await Promise.all(dead.map((sink) => stack.api('DELETE', sink.path)));
    // Each had its delivery, and then the warning.
    await vi.waitUntil(() => closed === 10, { timeout: 10_000 });
    const deletions = (await stack.events(server.tenantId)).filter(({ type }) => type === 'sink.deleted');
    expect(deletions.map(({ wasWarned }) => wasWarned)).toEqual(Array(5).fill(false));
  });

  test.for([
    ['paused', 'splunk', (sink) => stack.api('PATCH', sink.path, { enabled: false })],
    ['moved', 'otlp', (sink, url) => stack.api('PATCH', sink.path, { url, token: null })],
    ['token_changed', 'datadog', (sink) => stack.api('PATCH', sink.path, { token: 'wrong' })],
    ['format_changed', 'elasticsearch', (sink) => stack.api('PATCH', sink.path, { format: 'ocsf' })],
    ['replayed', 'webhook', (sink) => stack.api('POST', `${sink.path}/replay`, { from: '2000-01-01T00:00:00Z' })],
    ['deleted', 'syslog', (sink) => stack.api('DELETE', sink.path)],
    ['tenant_deleted', 'splunk', (sink) => stack.api('DELETE', `/tenants/${sink.created.tenantId}`)],
  ])('before "%s", %s is warned and gets the log so far', async ([reason, kind, interrupt]) => {
    await using siem = await startStandIn(kind);
    await using elsewhere = await startBackend();
    const tenantId = await stack.createTenant();
    const sink = await addSink(tenantId, siem.settings);
    bodyOf(await stack.api('PATCH', sink.path, { name: 'renamed', enabled: true, format: 'fusegate' }));
    bodyOf(await stack.api('POST', `/tenants/${tenantId}/tokens`, { name: 'last act', role: 'admin' }));
    expect((await interrupt(sink, elsewhere.url)).status).toBeLessThan(300);

    expect(siem.taken.filter(({ type }) => type === 'sink.interrupting')).toMatchObject([
      { sinkId: sink.created.id, reasons: [reason], principal: { kind: 'operator' } },
    ]);
    expect(siem.taken).toContainEqual(expect.objectContaining({ type: 'token.created', name: 'last act' }));
    expect(siem.violations).toEqual([]);
  });

  test('a webhook gets a secret once, keeps its id on a retry, takes smaller batches on 413, and stops on 410', async () => {
    const statuses = [500];
    await using backend = await startBackend(({ body }, response) =>
      response.writeHead(statuses.shift() ?? (JSON.parse(body).data.length > 2 ? 413 : 204)).end(),
    );
    const server = await stack.deploy(connector);
    const sink = await addSink(server.tenantId, { kind: 'webhook', url: backend.url });
    await until(() => backend.requests.length);
    await callMany(server, 3);
    await caughtUp(server.tenantId, sink);
    const [first, second] = backend.requests;
    expect([second.headers['webhook-id'], second.body]).toEqual([first.headers['webhook-id'], first.body]);
    expect(new Webhook(sink.created.secret).verify(second.body, second.headers).data[0].seq).toBe(1);
    expect(await sink.read()).toMatchObject({ setAside: 0, hasToken: true });
    expect(await sink.read()).not.toHaveProperty('secret');

    statuses.push(410);
    await server.call('ping');
    await sink.becomes({ enabled: false, lastError: 'HTTP 410' });
    expect(await stack.events(server.tenantId)).toContainEqual(expect.objectContaining({ type: 'sink.disabled' }));
  });

  test('OCSF has what API Activity requires, and the whole record', async () => {
    await using siem = await startStandIn('syslog');
    const sink = await addSink(busy.tenantId, { ...siem.settings, format: 'ocsf' });
    const events = await caughtUp(busy.tenantId, sink);
    expect(
      upTo(
        events,
        siem.taken.map(({ unmapped }) => unmapped),
      ),
    ).toEqual(events);
    for (const record of siem.taken) {
      const { activity_id: activity, unmapped } = record;
      expect(record).toMatchObject({ class_uid: 6003, category_uid: 6, type_uid: 600_300 + activity });
      expect(record.api.operation).toBe(unmapped.type);
      expect([record.time, record.severity_id, record.actor.user?.name ?? record.actor.app_name].every(Boolean)).toBe(
        true,
      );
    }
    const call = events.find(({ tool }) => tool === 'ping');
    expect(siem.taken.find(({ metadata }) => metadata.uid === call.id)).toMatchObject({
      activity_id: 2,
      status_id: 1,
      time: Date.parse(call.time),
      actor: { user: { uid: busy.tokenId } },
      src_endpoint: { ip: '127.0.0.1' },
      resources: [{ name: 'ping' }],
    });
    expect(siem.taken.find(({ unmapped }) => unmapped.tool === HOSTILE[3]).status_id).toBe(2);
    expect(siem.violations).toEqual([]);
  });

  test('a sink can begin at a time, pause, and replay, but never skip', async () => {
    await using siem = await startStandIn('webhook');
    const server = await stack.deploy(connector);
    await server.call('ping');
    const call = (await stack.events(server.tenantId)).find(({ type }) => type === 'tool.call');
    const sink = await addSink(server.tenantId, { ...siem.settings, from: call.time });
    await caughtUp(server.tenantId, sink);
    expect(siem.taken[0]).toEqual(call);

    bodyOf(await stack.api('PATCH', sink.path, { enabled: false }));
    await server.call('ping');
    const { length } = await stack.events(server.tenantId);
    const skipping = bodyOf(await stack.api('POST', `${sink.path}/replay`, { from: '2999-01-01T00:00:00Z' }));
    expect(skipping.deliveredSeq).toBeLessThan(length);
    bodyOf(await stack.api('POST', `${sink.path}/replay`, { from: '2000-01-01T00:00:00+02:00' }));
    bodyOf(await stack.api('PATCH', sink.path, { enabled: true }));
    const events = await caughtUp(server.tenantId, sink);
    const replayed = siem.taken.slice(siem.taken.findIndex(({ seq }) => seq === 1));
    expect(upTo(events, replayed)).toEqual(events);
  });

  test("the operator's own log has sinks too", async () => {
    await using siem = await startStandIn('otlp');
    const { id } = bodyOf(await stack.api('POST', '/operator/sinks', siem.settings));
    await until(() => siem.taken.some(({ sinkId }) => sinkId === id));
    expect(siem.taken.find(({ sinkId }) => sinkId === id)).toMatchObject({ type: 'sink.created', kind: 'otlp' });
    expect((await stack.api('DELETE', `/operator/sinks/${id}`)).status).toBe(204);
  });
});

describe.concurrent('the API', () => {
  test('keeps a token to itself and to its URL', async () => {
    const token = 'token-that-must-not-leak';
    await using backend = await startBackend(({ headers }, response) =>
      response.writeHead(403).end(`bad\0\n${headers.authorization}`),
    );
    const tenantId = await stack.createTenant();
    const sink = await addSink(tenantId, { kind: 'splunk', url: backend.url, token });
    await sink.becomes({ lastError: 'HTTP 403 bad Splunk [token]' });

    const url = `${backend.url}/moved`;
    expect((await stack.api('PATCH', sink.path, { url })).status).toBe(400);
    expect((await stack.api('PATCH', sink.path, { url: backend.url, name: 'same place' })).status).toBe(200);
    expect((await stack.api('PATCH', sink.path, { url, token: null })).body).toMatchObject({ url, hasToken: false });
    const atNewUrl = () => backend.requests.find((request) => request.url === '/moved');
    await until(atNewUrl);
    expect(atNewUrl().headers.authorization).toBeUndefined();

    const listed = await stack.api('GET', `/tenants/${tenantId}/sinks`);
    expect(listed.body.items).toMatchObject([{ name: 'same place' }]);
    expect(JSON.stringify([sink.created, listed.body, await stack.events(tenantId)])).not.toContain(token);
  });

  test("shows a URL's path and query, which may hold a key, to admins only", async () => {
    await using backend = await startBackend(({ url }, response) => response.writeHead(404).end(`Cannot POST ${url}`));
    const tenantId = await stack.createTenant();
    const url = `${backend.url}/intake/hush-path?key=hush-query`;
    const sink = await addSink(tenantId, { kind: 'otlp', url });
    await sink.becomes({ isFailing: true });
    const { id } = bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, { name: 'far', remote: { url } }));

    for (const role of ['viewer', 'developer', 'admin']) {
      const { token } = bodyOf(await stack.api('POST', `/tenants/${tenantId}/tokens`, { name: role, role }));
      for (const path of [sink.path, `/tenants/${tenantId}/sinks`, `/servers/${id}/remote`]) {
        const { text } = await stack.api('GET', path, undefined, { token });
        expect(text).toContain(backend.url);
        expect([role, path, text.includes('hush')]).toEqual([role, path, role === 'admin']);
      }
    }
  });

  test('refuses bad input, too little permission and other tenants', async () => {
    await using backend = await startBackend();
    const [tenantId, otherId] = [await stack.createTenant(), await stack.createTenant()];
    const base = `/tenants/${tenantId}/sinks`;
    const good = { kind: 'otlp', url: backend.url };
    for (const bad of [
      { kind: 'kafka' },
      { url: 'collector' },
      { url: backend.url.replace('//', '//user:password@') },
      { url: backend.url.replace('http', 'ftp') },
      { kind: 'syslog' },
      { token: 'two\nlines' },
      { from: 'yesterday' },
    ]) {
      expect(await stack.api('POST', base, { ...good, ...bad })).toMatchObject({ status: 400 });
    }
    const added = await Promise.all(Array.from({ length: 11 }, () => stack.api('POST', base, good)));
    expect(added.filter(({ status }) => status === 409)).toHaveLength(1);
    const { id } = added.find(({ status }) => status === 201).body;

    const tokenOf = async (owner, role) =>
      bodyOf(await stack.api('POST', `/tenants/${owner}/tokens`, { name: role, role })).token;
    const [viewer, stranger] = [await tokenOf(tenantId, 'viewer'), await tokenOf(otherId, 'owner')];
    for (const { method, path = '', body } of [
      { method: 'GET' },
      { method: 'GET', path: '/set-aside' },
      { method: 'PATCH', body: { enabled: false } },
      { method: 'POST', path: '/test' },
      { method: 'POST', path: '/replay', body: { from: '2020-01-01T00:00:00Z' } },
      { method: 'DELETE' },
    ]) {
      const statusOf = async (owner, token) =>
        (await stack.api(method, `/tenants/${owner}/sinks/${id}${path}`, body, { token })).status;
      expect(await statusOf(tenantId, undefined)).toBe(401);
      expect(await statusOf(tenantId, viewer)).toBe(method === 'GET' ? 200 : 403);
      expect([await statusOf(tenantId, stranger), await statusOf(otherId, stranger)]).toEqual([404, 404]);
    }
    expect((await stack.api('POST', base, good, { token: viewer })).status).toBe(403);
    for (const path of ['/sinks', '/operator/sinks']) {
      expect((await stack.api('GET', path, undefined, { token: stranger })).status).toBe(403);
    }
    expect(bodyOf(await stack.api('GET', '/sinks?limit=200')).items).toContainEqual(
      expect.objectContaining({ id, tenantId }),
    );
    expect((await stack.api('DELETE', `${base}/${id}`)).status).toBe(204);
    expect((await stack.api('GET', `${base}/${id}`)).status).toBe(404);
  });
});

test.runIf(TEST_STORES)('two nodes send each event once', async () => {
  await using siem = await startStandIn('datadog');
  const node = await stack.addNode({ FUSEGATE_ROLES: 'jobs' });
  const server = await stack.deploy(connector);
  const sink = await addSink(server.tenantId, siem.settings);
  for (let round = 0; round < 5; round++) await callMany(server, 20).then(() => caughtUp(server.tenantId, sink));
  expect(siem.taken.filter(({ seq }) => seq)).toEqual(eventsIn(siem.taken));
  await node.stop();
});

test('a node that is killed in mid-request sends that batch again, and the guard still decides', async () => {
  let isHanging = true;
  await using backend = await startBackend((_, response) => (isHanging ? once(response, 'close') : {}));
  const tenantId = await stack.createTenant();
  const settings = { kind: 'datadog', url: backend.url };
  const sink = await addSink(tenantId, settings);
  await until(() => backend.requests.length);
  isHanging = false;

  await stack.restart('SIGKILL', { FUSEGATE_EGRESS_ALLOW_PRIVATE: '' });
  const closed = expect.stringContaining('FUSEGATE_EGRESS_ALLOW_PRIVATE');
  expect((await stack.api('POST', `/tenants/${tenantId}/sinks`, settings)).body.message).toEqual(closed);
  await sink.becomes({ lastError: closed });
  expect(backend.requests).toHaveLength(1);

  const port = Number(new URL(backend.url).port);
  bodyOf(await stack.api('PATCH', `/tenants/${tenantId}`, { egressOpenings: [{ cidr: '127.0.0.1', ports: [port] }] }));
  const events = await caughtUp(tenantId, sink);
  const taken = backend.requests.slice(1).flatMap(({ body }) => JSON.parse(body).map(({ audit }) => audit));
  expect(upTo(events, taken)).toEqual(events);
});
