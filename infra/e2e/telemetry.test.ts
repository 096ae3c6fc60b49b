import { readFile } from 'node:fs/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { bodyOf, send } from './http.ts';
import { startBackend, type Backend } from './loopback.ts';
import { startStack, TEST_STORES, type Stack, type TestServer } from './stack.ts';

const WAIT = { timeout: 20_000 };
const [SERVER_KIND, CLIENT_KIND, ERROR_STATUS] = [2, 3, 2];
const CLIENT_SPAN = '00f067aa0ba902b7';

const connector = withTools(
  `f.query('balance').withString('account', 'Whose').handle(async ({ account }) => {
    await new Promise((resolve) => setTimeout(resolve, 5));
    return (await fetch(sdk.requireCredential('API_URL') + '/' + account)).json();
  })`,
  `f.query('signed').handle(async () =>
    (await fetch(sdk.requireCredential('API_URL') + '/signed', { headers: { TraceParent: 'its own' } })).json())`,
  `f.query('fail').handle(() => { throw new Error('private-message'); })`,
);

let stack: Stack;
let backend: Backend;
let collector: Backend;
let server: TestServer;

beforeAll(async () => {
  [backend, collector] = await Promise.all([startBackend(() => ({ cents: 1 })), startBackend()]);
  stack = await startStack({
    env: {
      FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32',
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '50',
      OTEL_METRIC_EXPORT_INTERVAL: '500',
      OTEL_METRIC_EXPORT_TIMEOUT: '500',
    },
  });
  server = await stack.deploy(connector, { secrets: { API_URL: backend.url } });
}, 60_000);

afterAll(async () => {
  for (const resource of [stack, backend, collector]) await resource[Symbol.asyncDispose]();
});

function received(signal: string) {
  return collector.requests.filter(({ url }) => url === `/v1/${signal}`).map(({ body }) => JSON.parse(body));
}

function plain(attributes: { key: string; value: object }[]) {
  return Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
}

function newTrace(flags = '01') {
  const traceId = crypto.randomUUID().replaceAll('-', '');
  return { traceId, traceparent: `00-${traceId}-${CLIENT_SPAN}-${flags}` };
}

function allSpans() {
  return received('traces')
    .flatMap(({ resourceSpans }) => resourceSpans[0].scopeSpans[0].spans)
    .map((span) => ({ ...span, attributes: plain(span.attributes) }));
}

/** In the order in which they ended. */
async function spansOf(traceId: string, count: number) {
  const find = () => allSpans().filter((span) => span.traceId === traceId);
  await expect.poll(find, WAIT).toHaveLength(count);
  return find();
}

async function scrape(url = stack.url) {
  const { text } = await send('GET', `${url}/metrics`, { token: stack.operatorToken });
  const samples = text.split('\n').filter((line) => line && !line.startsWith('#'));
  return Object.fromEntries(samples.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]));
}

test('one trace spans the client, the gateway, the sandbox and the backend, for each of several calls at once', async () => {
  await Promise.all(
    ['private-a', 'private-b', 'private-c'].map(async (account) => {
      const { traceId, traceparent } = newTrace();
      const _meta = { traceparent, tracestate: 'vendor=private-state', baggage: 'user=private-baggage' };
      const { headers } = await server.rpc(
        'tools/call',
        { name: 'balance', arguments: { account }, _meta },
        { headers: { 'mcp-protocol-version': '2025-06-18' } },
      );
      const [outbound, sandbox, gateway] = await spansOf(traceId, 3);
      expect(gateway).toMatchObject({
        name: 'tools/call balance',
        kind: SERVER_KIND,
        parentSpanId: CLIENT_SPAN,
        attributes: {
          'mcp.method.name': 'tools/call',
          'gen_ai.tool.name': 'balance',
          'gen_ai.operation.name': 'execute_tool',
          'jsonrpc.request.id': '1',
          'mcp.protocol.version': '2025-06-18',
          'fusegate.call.id': headers.get('fusegate-call-id'),
        },
      });
      expect(gateway.attributes).not.toHaveProperty(['error.type']);
      expect(sandbox).toMatchObject({ name: 'sandbox', parentSpanId: gateway.spanId });
      expect(outbound).toMatchObject({
        name: 'GET',
        kind: CLIENT_KIND,
        parentSpanId: sandbox.spanId,
        attributes: { 'server.address': '127.0.0.1', 'http.response.status_code': 200 },
      });
      const arrived = backend.requests.find(({ url }) => url === `/${account}`);
      expect(arrived?.headers.traceparent).toBe(`00-${traceId}-${outbound.spanId}-01`);
      expect(JSON.stringify(arrived?.headers)).not.toMatch(/private-(state|baggage)/);
    }),
  );
  expect(JSON.stringify(received('traces'))).not.toMatch(/private-([abc]\b|baggage)/);
  expect(plain(received('traces')[0].resourceSpans[0].resource.attributes)['service.name']).toBe('fusegate');
});

test("the HTTP request's context is the parent when the message has none, and a link otherwise", async () => {
  const [alone, inHeader, inMessage] = [newTrace(), newTrace(), newTrace()];
  await server.rpc('tools/list', {}, { headers: { traceparent: alone.traceparent } });
  expect(await spansOf(alone.traceId, 1)).toMatchObject([{ name: 'tools/list', parentSpanId: CLIENT_SPAN }]);
  const _meta = { traceparent: inMessage.traceparent };
  await server.rpc('tools/list', { _meta }, { headers: { traceparent: inHeader.traceparent } });
  expect(await spansOf(inMessage.traceId, 1)).toMatchObject([{ links: [{ traceId: inHeader.traceId }] }]);
});

test('a malformed context fails no call, and a header that the connector set is left alone', async () => {
  for (const traceparent of ['nonsense', 7, { a: 1 }, [null], null]) {
    const { body } = await server.rpc('tools/call', { name: 'signed', _meta: { traceparent, tracestate: {} } });
    expect(body.result.isError).toBeUndefined();
    expect(backend.requests.at(-1)?.headers.traceparent).toBe('its own');
  }
});

test("failures are marked by their kind, and a client's text names no span", async () => {
  const cases = [
    ['tools/call', 'fail', 2, 'tools/call fail', 'tool_error'],
    ['tools/call', 'private-name', 1, 'tools/call', '-32602'],
    ['private/method', undefined, 1, '_OTHER', '-32601'],
  ] as const;
  for (const [method, name, count, spanName, type] of cases) {
    const { traceId, traceparent } = newTrace();
    await server.rpc(method, { name, _meta: { traceparent } });
    const span = (await spansOf(traceId, count)).at(-1);
    expect(span).toMatchObject({ name: spanName, status: { code: ERROR_STATUS }, attributes: { 'error.type': type } });
  }
  expect(JSON.stringify(collector.requests)).not.toMatch(/private.(message|name|method)/);
});

test("the collector gets the conventions' histogram and our own figures", async () => {
  await server.call('fail');
  const pointsOf = (name: string) => {
    const metrics = received('metrics').at(-1)?.resourceMetrics[0].scopeMetrics[0].metrics ?? [];
    const metric = metrics.find((each: { name: string }) => each.name === name);
    const points = (metric?.histogram ?? metric?.sum ?? metric?.gauge)?.dataPoints ?? [];
    return points.map((point: { attributes: [] }) => ({ unit: metric.unit, ...plain(point.attributes) }));
  };
  const failed = expect.objectContaining({ unit: 's', 'gen_ai.tool.name': 'fail', 'error.type': 'tool_error' });
  await expect.poll(() => pointsOf('mcp.server.operation.duration'), WAIT).toContainEqual(failed);
  await expect.poll(() => pointsOf('fusegate_workers'), WAIT).toHaveLength(1);
});

test('/metrics counts calls and refusals, and gains no series from a new tenant, tool or wrong name', async () => {
  const exercise = async (target: TestServer, wrongName: string) => {
    await target.call('fail');
    await target.rpc('tools/call', { name: wrongName });
    await target.rpc('tools/list', {}, { token: wrongName });
  };
  await exercise(server, 'one');
  const before = await scrape();
  await exercise(await stack.deploy(connector), 'two');
  const after = await scrape();
  expect(Object.keys(after)).toEqual(Object.keys(before));
  for (const series of [
    'fusegate_calls_total{method="tools/call",outcome="tool_error"}',
    'fusegate_call_duration_seconds_count{method="tools/call"}',
    'fusegate_call_duration_seconds_bucket{method="tools/call",le="300"}',
    'fusegate_refusals_total{reason="unknown_tool"}',
    'fusegate_refusals_total{reason="unauthenticated"}',
    'fusegate_isolates',
  ]) {
    expect([series, after[series] - before[series]]).toEqual([series, 1]);
  }
  const wakes = (samples: Record<string, number>) =>
    ['snapshot', 'codeCache', 'source'].reduce((sum, from) => sum + samples[`fusegate_wakes_total{from="${from}"}`], 0);
  expect(wakes(after) - wakes(before)).toBe(1);
  expect(after['fusegate_store_up{store="database"}']).toBe(1);
  expect(after.fusegate_workers).toBeGreaterThanOrEqual(2);
});

test("/metrics and the health route are the operator's alone", async () => {
  const owner = bodyOf(await stack.api('POST', `/tenants/${server.tenantId}/tokens`, { name: 'o', role: 'owner' }));
  for (const token of ['', server.token, server.deployToken, owner.token]) {
    expect((await send('GET', `${stack.url}/metrics`, { token })).status).toBe(401);
    expect((await stack.api('GET', '/health', undefined, { token })).status).toBeOneOf([401, 403]);
  }
  const { stores, nodes } = bodyOf(await stack.api('GET', '/health'));
  expect(stores).toEqual({ database: true, ...(TEST_STORES && { redis: true }) });
  expect(nodes[0].sandbox.isolates).toBeGreaterThan(0);
});

test('a sink that refuses its events shows as lagging, and every alert reads metrics that exist', async () => {
  await using siem = await startBackend((_request, response) => response.writeHead(503).end());
  const sink = bodyOf(await stack.api('POST', `/tenants/${server.tenantId}/sinks`, { kind: 'otlp', url: siem.url }));
  await server.call('fail');
  await expect.poll(() => scrape(), WAIT).toMatchObject({ 'fusegate_sinks_failing{kind="otlp"}': 1 });
  const samples = await scrape();
  expect(samples['fusegate_sink_lag_seconds{kind="otlp"}']).toBeGreaterThan(0);
  expect(samples['fusegate_sink_lag_events{kind="otlp"}']).toBeGreaterThan(0);
  expect(bodyOf(await stack.api('GET', '/health'))).toMatchObject({
    backlog: { events: expect.any(Number) },
    sinks: [{ id: sink.id, tenantId: server.tenantId, isFailing: true }],
  });

  const rules = await readFile(new URL('../alerts.yml', import.meta.url), 'utf8');
  const watched = [...rules.matchAll(/(fusegate_\w+)(?:\{(.*?)\})?/g)].filter(([text]) => !text.includes('redis'));
  const exists = ([, name, label = '']: string[]) =>
    Object.keys(samples).some((series) => series.split('{')[0] === name && series.includes(label));
  expect(watched.length).toBeGreaterThan(8);
  expect(watched.filter((each) => !exists(each)).map(([text]) => text)).toEqual([]);
});

test.runIf(TEST_STORES)('every role has /metrics, and the health route lists the nodes that run', async () => {
  const rolesOfNodes = async () =>
    bodyOf(await stack.api('GET', '/health')).nodes.map(({ roles }: { roles: string[] }) => roles.join());
  for (const role of ['jobs', 'gateway']) {
    const node = await stack.addNode({ FUSEGATE_ROLES: role, OTEL_SDK_DISABLED: 'true' });
    expect(await scrape(node.url)).toMatchObject({ [`fusegate_role{role="${role}"}`]: 1 });
    await expect.poll(rolesOfNodes, WAIT).toContain(role);
    await node.stop();
    expect(await rolesOfNodes()).not.toContain(role);
  }
});

test("without a destination, OpenTelemetry's SDK is not loaded and no context travels", async () => {
  const hook = `import { registerHooks } from 'node:module';
    registerHooks({ resolve: (name, context, next) => (console.log('resolving', name), next(name, context)) });`;
  await using quiet = await startStack({
    env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32', OTEL_SERVICE_NAME: 'unused' },
    nodeFlags: ['--import', `data:text/javascript,${encodeURIComponent(hook)}`],
  });
  const untraced = await quiet.deploy(connector, { secrets: { API_URL: backend.url } });
  const _meta = { traceparent: newTrace().traceparent };
  await untraced.rpc('tools/call', { name: 'balance', arguments: { account: 'untraced' }, _meta });
  expect(backend.requests.at(-1)).toMatchObject({ url: '/untraced' });
  expect(backend.requests.at(-1)?.headers).not.toHaveProperty('traceparent');
  expect(quiet.node.output().includes('resolving fastify')).toBe(true);
  expect(quiet.node.output().match(/resolving @opentelemetry\/sdk.*/g)).toBeNull();
});
