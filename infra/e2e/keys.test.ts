import { createPublicKey, randomBytes, verify } from 'node:crypto';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { TOTP } from 'otpauth';
import { expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { waitingId } from './call-approvals.ts';
import { runFusegate } from './command.ts';
import { bodyOf, send } from './http.ts';
import { startBackend } from './loopback.ts';
import { addPerson, connectAgent, PASSWORD, postForm } from './people.ts';
import { startStack, TEST_STORES } from './stack.ts';
import { modernRequest } from './streams.ts';

const patiently = { timeout: 30_000, interval: 100 };
const OPEN = { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' };
const OPERATOR_CHAIN = '/audit/logs/00000000-0000-0000-0000-000000000000/export';
const CODE = withTools(
  `f.query('size').handle(() => String(sdk.requireCredential('KEY').length))`,
  // In pieces, since a result's tokens are masked.
  `f.query('token').handle((_, ctx) => ctx.headers.authorization.slice(7).split('.').join(' '))`,
  `f.mutation('refund').withNumber('cents', 'Sum').handle(() => 'refunded')`,
  `f.query('ask').handle(async (_, ctx) => {
    const requestedSchema = { type: 'object', properties: {} };
    await ctx.mcp.elicit('first', { message: 'First?', requestedSchema });
    await ctx.mcp.elicit('second', { message: 'Second?', requestedSchema });
    return 'answered';
  })`,
);

const newKey = () => randomBytes(32).toString('base64');
const textOf = (result) => result.content[0].text;
const identityOf = async (server, via) => textOf(await server.call('token', {}, { via })).replaceAll(' ', '.');
const jwksOf = async (url) => createLocalJWKSet(bodyOf(await send('GET', `${url}/.well-known/jwks.json`)));

async function ask(server, via, params = {}) {
  const _meta = { 'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } } };
  const [headers, body] = modernRequest(server.token, 'tools/call', { name: 'ask', _meta, ...params });
  return (await send('POST', `${via}/mcp/${server.id}`, { headers, body })).body;
}

/** Begins a call that asks for input, and gives the means to go on with it. */
async function beginAsking(server, via) {
  const answer = { action: 'accept', content: {} };
  const first = (await ask(server, via)).result;
  const { requestState } = (
    await ask(server, via, { requestState: first.requestState, inputResponses: { first: answer } })
  ).result;
  return (next) => ask(server, next, { requestState, inputResponses: { second: answer } });
}

function isSignedBy(checkpoint, pems) {
  const [covered, signature] = checkpoint.slice(0, -2).split(',"signature":"');
  const keys = pems.split(/(?=-----BEGIN)/).map((pem) => createPublicKey(pem));
  return keys.some((key) => verify(null, Buffer.from(covered), key, Buffer.from(signature, 'base64')));
}

/** Stores one of many kinds of encrypted value, and gives a check that each still does its job. */
async function storeValues(stack, siem) {
  const api = async (method, path, body?) => bodyOf(await stack.api(method, path, body));
  const server = await stack.deploy(CODE, { secrets: { KEY: 'twelve chars' } });
  const { id, tenantId } = server;
  const admin = await addPerson(stack, tenantId, 'admin');
  await api('POST', `/servers/${id}/access`, { personId: admin.id, tools: ['*'] });
  const { refresh_token } = await connectAgent(stack, admin, server.url);
  const totp = new TOTP({ secret: bodyOf(await admin.api('POST', '/me/totp', { password: PASSWORD })).secret });
  await api('PUT', `/servers/${id}/policy`, { callApprovals: [{ tools: ['refund'] }] });
  const approval = `/tenants/${tenantId}/call-approvals/${waitingId(await server.call('refund', { cents: 5 }))}`;
  await api('PUT', `/servers/${id}/capture`, { minutes: 5 });
  await server.call('size');
  await api('DELETE', `/servers/${id}/capture`);
  const { callId } = (await stack.events(tenantId)).findLast(({ tool }) => tool === 'size');
  const readCapture = async () => (await stack.api('GET', `/servers/${id}/calls/${callId}/capture`)).body;
  await expect.poll(readCapture, patiently).toHaveProperty('result');
  const quietTenant = await stack.createTenant();
  await api('POST', `/tenants/${quietTenant}/sinks`, { kind: 'splunk', url: siem.url, token: 'sink-token' });

  async function expectAllToOpen() {
    expect(textOf(await server.call('size'))).toBe('12');
    expect((await readCapture()).result).toContain('12');
    expect(bodyOf(await admin.api('GET', approval)).argumentsJson).toBe('{"cents":5}');
    bodyOf(await admin.api('POST', `${approval}/approve`));
    expect(textOf(await server.call('refund', { cents: 5 }))).toBe('refunded');
    const grant = { grant_type: 'refresh_token', client_id: 'mcpfusion', refresh_token };
    expect((await postForm(`${stack.url}/oauth/token`, grant)).status).toBe(200);
    expect((await admin.api('POST', '/me/totp/confirm', { code: totp.generate() })).status).toBe(204);
    const later = await stack.createServer(quietTenant);
    const delivery = () => siem.requests.find(({ body }) => body.includes(later.id))?.headers.authorization;
    await expect.poll(delivery, patiently).toBe('Splunk sink-token');
  }
  return { server, expectAllToOpen };
}

/** Until stopped: calls, identity tokens, request state and new secrets, each made on one node and used on the next. */
function keepBusy(stack, server, nodes) {
  const failures = [];
  let rounds = 0;
  let isRunning = true;
  async function round() {
    const urls = nodes();
    const [here, there] = [urls[rounds % urls.length], urls[(rounds + 1) % urls.length]];
    const secret = { token: stack.operatorToken, body: { value: `value ${String(rounds).padStart(6)}` } };
    bodyOf(await send('PUT', `${here}/api/v1/servers/${server.id}/secrets/KEY`, secret));
    expect(textOf(await server.call('size', {}, { via: there }))).toBe('12');
    await jwtVerify(await identityOf(server, here), await jwksOf(there));
    expect(textOf((await (await beginAsking(server, here))(there)).result)).toBe('answered');
  }
  const running = (async () => {
    for (; isRunning; rounds++) await round().catch((error) => failures.push(error));
  })();
  return {
    async pass(count) {
      const goal = rounds + count;
      await expect.poll(() => rounds, patiently).toBeGreaterThan(goal);
    },
    stop: () => ((isRunning = false), running.then(() => failures)),
  };
}

async function readProof(stack) {
  const lines = (await stack.api('GET', OPERATOR_CHAIN)).text.trimEnd().split('\n');
  const [current, all] = [
    (await stack.api('GET', '/audit/key')).text,
    (await stack.api('GET', '/audit/key?all=true')).text,
  ];
  return { checkpoint: lines.at(-1), current, all, events: lines.map((line) => JSON.parse(line)) };
}

test.runIf(TEST_STORES)(
  'nodes restart in turn and the key rotates, with no call failing',
  { timeout: 300_000 },
  async () => {
    await using siem = await startBackend();
    await using stack = await startStack({ env: OPEN });
    const { server, expectAllToOpen } = await storeValues(stack, siem);
    const before = await readProof(stack);
    const onlyNew = { FUSEGATE_MASTER_KEY: newKey() };
    const both = { ...onlyNew, FUSEGATE_PREVIOUS_MASTER_KEY: stack.env.FUSEGATE_MASTER_KEY };
    const rotate = (...flags) => runFusegate(['keys', 'rotate', ...flags], { ...stack.env, ...both });
    await expect(stack.addNode(onlyNew)).rejects.toThrow(/it is key \w{16}, and the database needs key \w{16}/);

    const second = await stack.addNode(both);
    let urls = [stack.url, second.url];
    const busy = keepBusy(stack, await stack.deploy(CODE, { secrets: { KEY: 'twelve chars' } }), () => urls);
    async function restartFirst(env) {
      urls = [second.url];
      await busy.pass(1);
      await stack.restart('SIGTERM', env);
      urls = [stack.url, second.url];
      await busy.pass(2);
    }
    await busy.pass(2);
    expect(await rotate('--forget-silent-nodes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('First restart these nodes'),
    });
    await restartFirst(both);
    const goOn = await beginAsking(server, stack.url);
    expect(await rotate()).toMatchObject({ code: 0, stdout: expect.stringContaining('Nothing stored needs it') });
    await busy.pass(2);
    expect(await busy.stop()).toEqual([]);
    expect(textOf((await goOn(second.url)).result)).toBe('answered');

    await second.stop();
    await stack.restart('SIGTERM', onlyNew);
    await expectAllToOpen();
    const after = await readProof(stack);
    expect(after.events.filter(({ type }) => type === 'master_key.rotated')).toHaveLength(1);
    expect([isSignedBy(before.checkpoint, after.all), isSignedBy(after.checkpoint, after.current)]).toEqual([
      true,
      true,
    ]);
    expect(isSignedBy(after.checkpoint, before.all)).toBe(false);
    await expect(stack.addNode()).rejects.toThrow('not the master key of this database any more');
  },
);

test.runIf(TEST_STORES)('every running node stops believing a leaked key before the command ends', async () => {
  await using stack = await startStack();
  const server = await stack.deploy(CODE, { secrets: { KEY: 'twelve chars' } });
  const both = { FUSEGATE_MASTER_KEY: newKey(), FUSEGATE_PREVIOUS_MASTER_KEY: stack.env.FUSEGATE_MASTER_KEY };
  const [second] = await Promise.all([stack.addNode(both), stack.restart('SIGTERM', both)]);
  const [token, goOn] = [await identityOf(server, second.url), await beginAsking(server, stack.url)];
  expect(await runFusegate(['keys', 'rotate', '--leaked'], { ...stack.env, ...both })).toMatchObject({ code: 0 });
  for (const url of [stack.url, second.url]) {
    await expect(jwtVerify(token, await jwksOf(url))).rejects.toThrow('no applicable key');
    await jwtVerify(await identityOf(server, url), await jwksOf(url));
    expect((await goOn(url)).error.message).toContain('requestState');
    expect(textOf(await server.call('size', {}, { via: url }))).toBe('12');
  }
});

test.skipIf(TEST_STORES)('embedded, one command rotates beside the running node', { timeout: 300_000 }, async () => {
  await using siem = await startBackend();
  await using stack = await startStack({ env: OPEN });
  const dataDir = stack.env.FUSEGATE_DATA_DIR;
  const { server, expectAllToOpen } = await storeValues(stack, siem);
  const [before, firstKey] = [await readProof(stack), await readFile(join(dataDir, 'master.key'), 'utf8')];
  const [token, goOn] = [await identityOf(server, stack.url), await beginAsking(server, stack.url)];

  const busy = keepBusy(stack, await stack.deploy(CODE, { secrets: { KEY: 'twelve chars' } }), () => [stack.url]);
  const { code, stdout } = await runFusegate(['keys', 'rotate'], stack.env);
  await busy.pass(1);
  expect([code, await busy.stop()]).toEqual([0, []]);
  expect(await readFile(/take (\S+) away/.exec(stdout)[1], 'utf8')).toBe(firstKey);
  await jwtVerify(token, await jwksOf(stack.url));
  expect(textOf((await goOn(stack.url)).result)).toBe('answered');
  expect(isSignedBy(before.checkpoint, (await readProof(stack)).all)).toBe(true);

  expect(await runFusegate(['keys', 'rotate', '--leaked'], stack.env)).toMatchObject({ code: 0 });
  await expect(jwtVerify(token, await jwksOf(stack.url))).rejects.toThrow('no applicable key');
  await jwtVerify(await identityOf(server, stack.url), await jwksOf(stack.url));
  expect((await goOn(stack.url)).error.message).toContain('requestState');
  const after = await readProof(stack);
  expect(after.all).toBe(after.current);
  const retired = bodyOf(await stack.api('GET', '/audit/keys')).items.filter(({ isLeaked }) => isLeaked);
  expect(retired.map(({ publicKeyPem }) => isSignedBy(before.checkpoint, publicKeyPem))).toEqual([false, true]);
  const types = after.events.map(({ type }) => type).filter((type) => type.startsWith('master_key.'));
  expect(types).toEqual(['rotated', 'rotated', 'retired', 'retired'].map((step) => `master_key.${step}`));

  // Stopped, it is the same command.
  await stack.node.stop();
  expect(await runFusegate(['keys', 'rotate'], stack.env)).toMatchObject({ code: 0 });
  const formerFiles = (await readdir(dataDir)).filter((name) => name.startsWith('master.key.'));
  expect(formerFiles).toHaveLength(3);
  for (const name of formerFiles) await rm(join(dataDir, name));
  await expect(stack.restart('SIGTERM', { FUSEGATE_MASTER_KEY: firstKey })).rejects.toThrow('which was replaced at');
  await stack.restart();
  await expectAllToOpen();
});
