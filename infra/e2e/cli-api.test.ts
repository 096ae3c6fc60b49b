import { execFileSync } from 'node:child_process';
import { globSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { runCli, startCli, writeProject, type Project } from './cli.ts';
import { bodyOf } from './http.ts';
import { addPerson } from './people.ts';
import { startStack, type Stack } from './stack.ts';

const SLOW = { timeout: 120_000 };

let stack: Stack;
let tenantId: string;
let apiToken: string;
let home: Project;

beforeAll(async () => {
  stack = await startStack();
  home = await writeProject();
  tenantId = await stack.createTenant();
  apiToken = bodyOf(await stack.api('POST', `/tenants/${tenantId}/tokens`, { name: 'pipeline', role: 'admin' })).token;
}, 60_000);
afterAll(() => Promise.all([stack.close(), home[Symbol.asyncDispose]()]));

const offering = (name: string) => withTools(`f.query('${name}').describe('Answers').handle(async () => 1)`);

async function json(args: string, { input = '', cwd = home.path, token = apiToken } = {}) {
  const env = { XDG_CONFIG_HOME: cwd, MCPFUSION_URL: stack.url, MCPFUSION_API_TOKEN: token };
  const { code, stdout } = await runCli([...args.split(' '), '--json'], { cwd, env, input });
  return { code, body: JSON.parse(stdout) };
}

test.concurrent(
  'a pipeline deploys with no file of settings, writes none, and exits with 3 when it is held',
  SLOW,
  async () => {
    const server = await stack.createServer(tenantId);
    await using project = await writeProject({ 'src/server.ts': offering('a').source });
    const git = (args: string) => execFileSync('git', args.split(' '), { cwd: project.path, encoding: 'utf8' }).trim();
    ['init -q', 'add .', '-c user.name=test -c user.email=test@example.com commit -qm first'].forEach(git);
    const deploy = () =>
      json(`deploy --url ${stack.url} --server-id ${server.id} --token ${server.deployToken}`, { cwd: project.path });

    expect(await deploy()).toMatchObject({
      code: 0,
      body: { status: 'deployed', url: server.url, commit: git('rev-parse HEAD') },
    });
    expect(git('status --porcelain --ignored')).toBe('');
    expect((await json(`servers update --server-id ${server.id} --approval risky`)).body.approval).toBe('risky');
    await project.write({ 'src/server.ts': offering('b').source });
    expect(await deploy()).toMatchObject({
      code: 3,
      body: { status: 'held', changes: { breaking: 1 }, commit: `${git('rev-parse HEAD')}-dirty` },
    });
    const { body: hold } = await json(`deployments held --server-id ${server.id}`);
    expect(await json(`deployments approve ${hold.id} --server-id ${server.id}`)).toMatchObject({
      code: 1,
      body: { code: 'forbidden' },
    });
  },
);

test.concurrent('a bundle is promoted, and a rollback returns to the one before', SLOW, async () => {
  const [staging, production] = [
    await stack.deploy(offering('b'), { tenantId }),
    await stack.deploy(offering('a'), { tenantId }),
  ];
  expect(await json(`promote --from ${staging.id} --to ${production.id}`)).toMatchObject({
    code: 0,
    body: { promotedFromId: staging.id },
  });
  await production.call('b');
  expect((await json(`rollback --server-id ${production.id}`)).code).toBe(0);
  await production.call('a');
  expect((await json(`deployments --server-id ${production.id}`)).body.map(({ status }) => status)).toEqual([
    'retired',
    'active',
  ]);
});

test.concurrent('a server, its tokens and its secrets are managed, and a new value stays sealed', SLOW, async () => {
  const { body: server } = await json('servers create invoices');
  const on = `--server-id ${server.id}`;
  expect((await json('servers list --search INVOICE')).body).toMatchObject([{ id: server.id }]);
  const { body: token } = await json(`tokens create reader ${on} --tool a --tool b* --read-only`);
  expect(token).toMatchObject({ kind: 'agent', tools: ['a', 'b*'], readOnly: true });
  await json(`tokens revoke ${token.id}`);
  expect(bodyOf(await stack.api('GET', `/servers/${server.id}/tokens`)).items).toMatchObject([
    { revokedAt: expect.any(String) },
  ]);

  await json(`secrets set KEY ${on} --host api.example.com --header x-key`, { input: 'first value' });
  expect((await json(`secrets set KEY ${on}`, { input: 'second value\n' })).body.seal).toEqual({
    hosts: ['api.example.com'],
    header: 'x-key',
  });
  expect(await json(`secrets set KEY ${on}`, { input: '\n' })).toMatchObject({
    code: 1,
    body: { code: 'bad_request' },
  });
  const slip = await runCli([
    'secrets',
    'set',
    'KEY',
    'hunter2',
    '--url',
    stack.url,
    '--token',
    apiToken,
    '--server-id',
    server.id,
  ]);
  expect([slip.code, slip.stderr.includes('hunter2')]).toEqual([1, false]);
});

test.concurrent("a secret's byte order mark and last line end are no part of it", SLOW, async () => {
  const source = `import * as sdk from '@mcpfusion/core';
    const credentials = sdk.defineCredentials({ KEY: { label: 'Key' } });
    const f = sdk.initMCPFusion();
    const registry = f.registry();
    registry.registerAll(f.query('size').describe('Counts').handle(async () => [...sdk.requireCredential('KEY')].length));
    sdk.startServer({ name: 'test', registry, credentials });`;
  const server = await stack.deploy({ source }, { tenantId });
  await json(`secrets set KEY --server-id ${server.id}`, { input: '\ufeffcafé au lait\r\n' });
  expect((await server.call('size')).content[0].text).toBe('12');
});

test.concurrent(
  'a person signs in by a code, approves, stays signed in past a token, and signs out',
  SLOW,
  async () => {
    await using folder = await writeProject();
    const person = await addPerson(stack, tenantId, 'developer');
    const options = { cwd: folder.path, env: { XDG_CONFIG_HOME: folder.path, MCPFUSION_URL: stack.url } };
    await using login = startCli(['login'], options);
    await expect.poll(() => login.output(), { timeout: 60_000 }).toContain('shows the code');
    const link = new URL(/^http\S+/m.exec(login.output())[0]);
    const xsrf = /name="xsrf" value="(\w+)"/.exec((await person.open(link.href)).text)[1];
    const page = await person.submit(link.origin + link.pathname, {
      xsrf,
      confirm: 'yes',
      user_code: link.searchParams.get('user_code'),
    });
    await person.submit(page.url, { decision: 'allow', person: person.id });
    const server = await stack.deploy(offering('a'), { tenantId });
    await stack.api('PATCH', `/servers/${server.id}`, { approval: 'risky' });
    await server.upload(offering('b'));
    expect((await login.exited).stdout).toContain(`as ${person.email}`);

    const [file] = globSync(join(folder.path, 'mcpfusion/connections/*.json'));
    expect(statSync(file).mode & 0o077).toBe(0);
    writeFileSync(
      file,
      JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), accessToken: `fg_oauth_${'0'.repeat(64)}` }),
    );
    const { stdout } = await runCli(['deployments', 'held', '--server-id', server.id], options);
    expect(stdout).toContain('breaking  tool a: removed');
    expect((await runCli(/mcpfusion (.*)/.exec(stdout)[1].split(' '), options)).stdout).toContain('Approved');
    await server.call('b');

    await runCli(['logout'], options);
    expect(bodyOf(await person.api('GET', '/me/connections')).items).toEqual([]);
    expect(await runCli(['servers'], options)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('mcpfusion login'),
    });
  },
);

test.concurrent("a project's saved token is not sent to another URL", SLOW, async () => {
  const server = await stack.createServer(tenantId);
  await using project = await writeProject({
    '.MCPFusionrc': JSON.stringify({ remote: `${stack.url}/other`, token: apiToken }),
  });
  const { body } = await json(`servers show --server-id ${server.id}`, { cwd: project.path, token: '' });
  expect(body.message).toContain('not signed in');
});
