// Embedded to embedded and, when there are stores, each of the other three directions instead.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempDisposableSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { deployVault, emptyPlace, masterKeyOf, SECRET_DIGEST, startRestored } from './backups.ts';
import { waitingId } from './call-approvals.ts';
import { runFusegate } from './command.ts';
import { bodyOf } from './http.ts';
import { startBackend } from './loopback.ts';
import { addPerson, connectAgent, createVisitor } from './people.ts';
import { startStack, TEST_STORES } from './stack.ts';
import { front, OPEN_LOOPBACK, startModernUpstream } from './upstreams.ts';
import { compose } from './virtual-servers.ts';

const INSTALLATION = '00000000-0000-0000-0000-000000000000';
vi.setConfig({ testTimeout: 180_000 });
const patiently = { timeout: 30_000, interval: 100 };
const STORES = { embedded: undefined, production: TEST_STORES };
const DIRECTIONS = TEST_STORES
  ? [
      { from: 'embedded', targets: ['production'] },
      { from: 'production', targets: ['production', 'embedded'] },
    ]
  : [{ from: 'embedded', targets: ['embedded'] }];

const folder = mkdtempDisposableSync(join(tmpdir(), 'fusegate-backup-'));
afterAll(() => folder.remove());
const refusal = (text) => ({ code: 1, stdout: '', stderr: expect.stringContaining(text) });

describe.each(DIRECTIONS)('a backup of $from mode, taken under load', ({ from, targets }) => {
  const opened = new AsyncDisposableStack();
  const file = join(folder.path, `${from}.backup`);
  const isOwnMode = from === targets[0];
  let stack, settings, siem, tenantId, vault, virtual, remote, rationed, guarded, admin, agent, invitation;
  let backup, answeredBefore, witnesses, approvedRun;
  const api = async (method, path, body?) => bodyOf(await stack.api(method, path, body));
  const place = (to = targets[0], changes = {}) => emptyPlace(folder.path, STORES[to], { ...settings, ...changes });

  beforeAll(async () => {
    siem = opened.use(await startBackend());
    const upstream = opened.use(
      await startModernUpstream(() => {
        const server = new McpServer({ name: 'far', version: '1' });
        server.registerTool('hello', {}, () => ({ content: [{ type: 'text', text: 'from afar' }] }));
        return server;
      }),
    );
    stack = opened.use(await startStack({ stores: STORES[from] ?? null, env: OPEN_LOOPBACK }));
    const { FUSEGATE_ADMIN_TOKEN, FUSEGATE_PUBLIC_URL } = stack.env;
    settings = {
      ...OPEN_LOOPBACK,
      FUSEGATE_ADMIN_TOKEN,
      FUSEGATE_PUBLIC_URL,
      FUSEGATE_MASTER_KEY: await masterKeyOf(stack),
    };
    tenantId = await stack.createTenant();
    await api('POST', `/tenants/${tenantId}/sinks`, { kind: 'webhook', url: siem.url });
    [vault, rationed, guarded] = await Promise.all([1, 2, 3].map(() => deployVault(stack, tenantId)));
    virtual = await compose(stack, { tenantId }, { team: vault });
    remote = await front(stack, upstream, tenantId);
    admin = await addPerson(stack, tenantId, 'admin');
    await api('POST', `/servers/${vault.id}/access`, { personId: admin.id, tools: ['*'] });
    agent = { id: vault.id, token: (await connectAgent(stack, admin, vault.url)).access_token };
    invitation = await api('POST', `/tenants/${tenantId}/invitations`, { email: 'late@example.com', role: 'admin' });
    await api('PUT', `/servers/${vault.id}/policy`, { auditedArguments: [{ tools: ['*'], fields: ['n'] }] });
    await api('PUT', `/servers/${rationed.id}/policy`, { limits: [{ limit: 2, period: 'month' }] });
    await rationed.call('vault_digest');
    await api('PUT', `/servers/${guarded.id}/policy`, { callApprovals: [{ verbs: ['mutation'] }] });
    const approvalId = waitingId(await guarded.call('vault_note', { n: 0 }));
    bodyOf(await admin.api('POST', `/tenants/${tenantId}/call-approvals/${approvalId}/approve`));
    const early = await api('GET', `/tenants/${tenantId}/audit/checkpoint`);

    // With no sealer, the events of the load are in Redis alone.
    if (from === 'production') await stack.restart('SIGTERM', { FUSEGATE_ROLES: 'gateway,control-plane' });
    const answered = [];
    let [next, isLoading] = [0, true];
    async function load() {
      while (isLoading) {
        const n = ++next;
        if (!(await vault.call('vault_note', { n })).isError) answered.push(n);
      }
    }
    const loading = Promise.all(Array.from({ length: 4 }, load));
    await vi.waitUntil(() => answered.length > 200, patiently);
    answeredBefore = [...answered];
    backup = await runFusegate(['backup', file], stack.env);
    isLoading = false;
    await loading;

    approvedRun = await guarded.call('vault_note', { n: 0 });
    // An export seals what waits, so that the old history goes on past the backup.
    await stack.events(tenantId);
    witnesses = [early, await api('GET', `/tenants/${tenantId}/audit/checkpoint`)];
    // Left behind in Redis, where production mode has it.
    await vault.call('vault_note', { n: -1 });
    await stack.node.stop('SIGKILL');
  }, 240_000);
  afterAll(() => opened.disposeAsync());

  test('is for its owner alone, says that it lacks the master key, and is never overwritten', async () => {
    expect(backup).toMatchObject({ code: 0, stderr: '', stdout: expect.stringContaining('MASTER KEY IS NOT IN') });
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const bytes = readFileSync(file);
    expect(await runFusegate(['backup', file], stack.env)).toMatchObject(refusal('exists'));
    const wrongKey = { ...stack.env, FUSEGATE_MASTER_KEY: randomBytes(32).toString('base64') };
    expect(await runFusegate(['backup', `${file}.2`], wrongKey)).toMatchObject(refusal('Wrong master key'));
    expect(readFileSync(file).equals(bytes)).toBe(true);
    expect(readdirSync(folder.path).filter((name) => name.startsWith(`${from}.backup.`))).toEqual([]);
    expect(existsSync(join(stack.env.FUSEGATE_DATA_DIR, 'backup-copy'))).toBe(false);
  });

  test.each(targets)('restores into %s mode with everything working, and a break in the log', async (to) => {
    const env = await place(to);
    expect(await runFusegate(['restore', file, '--keep-tokens'], env)).toMatchObject({ code: 0, stderr: '' });
    const sentBefore = siem.requests.length;
    await using node = await startRestored(env);
    expect((await node.call(vault, 'vault_digest')).text).toContain(SECRET_DIGEST);
    expect((await node.call(agent, 'vault_digest')).text).toContain(SECRET_DIGEST);
    expect((await node.call(virtual, 'team_vault_digest')).text).toContain(SECRET_DIGEST);
    expect((await node.call(remote, 'hello')).text).toContain('from afar');
    expect((await node.call(rationed, 'vault_digest')).status).toBe(200);
    expect((await node.call(rationed, 'vault_digest')).status).toBe(429);
    expect(approvedRun.content[0].text).toBe('noted');
    expect((await node.call(guarded, 'vault_note', { n: 0 })).text).toContain('call_awaits_approval');
    const visitor = createVisitor(stack, (url) => url.replace(stack.url, node.url));
    expect((await visitor.open(invitation.url)).status).toBeGreaterThanOrEqual(400);

    const { events, ...verdict } = await node.audit(tenantId, witnesses);
    const breaks = events.filter(({ type }) => type === 'audit.restored');
    expect(breaks).toMatchObject([{ tokens: 'kept' }]);
    expect(verdict).toMatchObject({ code: 0, stdout: expect.stringContaining(`Break      at seq ${breaks[0].seq}:`) });
    expect(verdict.stdout).toContain(`Witnessed  up to seq ${witnesses[0].size},`);
    expect(verdict.stdout).toContain(`had reached seq ${witnesses[1].size} before`);
    expect(new Set(events.map(({ id }) => id)).size).toBe(events.length);
    const noted = new Set(events.filter(({ type }) => type === 'tool.call').map((event) => event.arguments?.n));
    expect(answeredBefore.filter((n) => !noted.has(n))).toEqual([]);
    expect(noted.has(-1)).toBe(false);
    expect(await node.audit(INSTALLATION)).toMatchObject({ code: 0, stdout: expect.stringContaining('Break') });
    const isTold = () => siem.requests.slice(sentBefore).some(({ body }) => body.includes(breaks[0].id));
    await expect.poll(isTold, patiently).toBe(true);

    const again = ['restore', file, '--revoke-tokens'];
    expect(await runFusegate(again, env)).toMatchObject(refusal('in use'));
    await node.stop();
    expect(await runFusegate(again, env)).toMatchObject(refusal('not empty'));
  });

  test.runIf(isOwnMode)('restores with every token, connection and sign-in ended, when asked', async () => {
    const env = { ...(await place()), FUSEGATE_PORT: stack.env.FUSEGATE_PORT };
    expect(await runFusegate(['restore', file, '--revoke-tokens'], env)).toMatchObject({ code: 0, stderr: '' });
    await using node = await startRestored(env);
    for (const server of [vault, agent, remote]) expect((await node.call(server, 'vault_digest')).status).toBe(401);
    expect((await admin.api('GET', '/me')).status).toBe(401);
    await admin.signIn(admin.email);
    expect((await admin.api('GET', '/me')).status).toBe(200);
    const { events, stdout } = await node.audit(tenantId);
    expect(stdout).toContain('with tokens revoked');
    const revoked = { type: 'token.revoked', tokenId: vault.tokenId, reason: 'restored_from_backup' };
    expect(events).toContainEqual(expect.objectContaining(revoked));
  });

  test.skipIf(TEST_STORES)(
    'is refused, and nothing made, when cut, under another key or with no word on tokens',
    async () => {
      const env = await place('embedded');
      const cut = join(folder.path, 'cut');
      writeFileSync(cut, readFileSync(file).subarray(0, -1));
      expect(await runFusegate(['restore', cut, '--keep-tokens'], env)).toMatchObject(
        refusal('cut short or was altered'),
      );
      const wrongKey = { ...env, FUSEGATE_MASTER_KEY: randomBytes(32).toString('base64') };
      expect(await runFusegate(['restore', file, '--keep-tokens'], wrongKey)).toMatchObject(
        refusal('Wrong master key'),
      );
      expect(await runFusegate(['restore', file], env)).toMatchObject(refusal('--revoke-tokens or --keep-tokens'));
      expect(existsSync(env.FUSEGATE_DATA_DIR)).toBe(false);
    },
  );
});
