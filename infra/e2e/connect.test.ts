import { mkdtemp, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { CLI, runCli } from './cli.ts';
import { CLIENTS, connectOlderClient } from './clients.ts';
import { bodyOf } from './http.ts';
import { addPerson } from './people.ts';
import { startStack } from './stack.ts';

const stack = await startStack();
const home = await mkdtemp(join(tmpdir(), 'fusegate-connect-'));
afterAll(() => Promise.all([stack.close(), rm(home, { recursive: true })]));

const server = await stack.deploy(withTools(`f.query('who').handle((_input, ctx) => ctx.principal.kind)`));
const openedFile = join(home, 'opened');
const env = { XDG_CONFIG_HOME: home, BROWSER: join(home, 'browser') };
await writeFile(env.BROWSER, `#!/bin/sh\necho "$1" >> '${openedFile}'\n`, { mode: 0o700 });

const openedUrls = async () => (await readFile(openedFile, 'utf8').catch(() => '')).split('\n').filter(Boolean);
const who = async (client) => (await client.callTool({ name: 'who' })).content[0].text;
const bridge = (settings) => ({
  command: 'env',
  args: [
    ...Object.entries({ ...env, ...settings }).map((pair) => pair.join('=')),
    process.execPath,
    CLI,
    'connect',
    server.url,
  ],
  stderr: 'ignore',
});

test.each(CLIENTS)(
  "$name calls through it with an agent token, and reads the gateway's refusal",
  async ({ connect }) => {
    const settings = { name: 'once', kind: 'agent', rateLimit: { limit: 1, windowMs: 600_000 } };
    const { token } = bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, settings));
    await using client = await connect(bridge({ MCPFUSION_AGENT_TOKEN: token }));
    expect(await who(client)).toContain('token');
    await expect(who(client)).rejects.toThrow(/Wait \d+ seconds/);
  },
);

test('a wrong token is an error for the client, not a wait', async () => {
  await expect(connectOlderClient(bridge({ MCPFUSION_AGENT_TOKEN: 'wrong' }))).rejects.toThrow(
    'not a token of this server',
  );
});

test('two bridges sign in once between them, share a refresh, and sign out', async () => {
  const person = await addPerson(stack, server.tenantId);
  await stack.api('POST', `/servers/${server.id}/access`, { personId: person.id, tools: ['*'] });
  async function callThroughBoth() {
    const clients = await Promise.all(CLIENTS.map(({ connect }) => connect(bridge())));
    const answers = await Promise.all(clients.map(who));
    await Promise.all(clients.map((client) => client.close()));
    expect(answers).toEqual([expect.stringContaining('person'), expect.stringContaining('person')]);
  }
  async function allow() {
    await expect.poll(openedUrls, { timeout: 30_000 }).toHaveLength(1);
    const page = await person.open((await openedUrls())[0]);
    const back = await person.submit(page.url, { decision: 'allow', person: person.id });
    expect(await (await fetch(back.url)).text()).toContain('connected');
  }
  await Promise.all([callThroughBoth(), allow()]);

  const folder = join(home, 'mcpfusion/connections');
  const file = join(
    folder,
    (await readdir(folder)).find((name) => name.endsWith('.json')),
  );
  expect((await stat(file)).mode & 0o777).toBe(0o600);
  await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, 'utf8')), accessToken: 'stale' }));
  await callThroughBoth();
  expect(await openedUrls()).toHaveLength(1);

  expect((await person.api('GET', '/me/connections')).body.items).toMatchObject([{ clientName: 'mcpfusion' }]);
  expect(await runCli(['connect', server.url, '--sign-out'], { env })).toMatchObject({
    code: 0,
    stdout: 'Signed out.\n',
  });
  expect((await person.api('GET', '/me/connections')).body.items).toEqual([]);
});
