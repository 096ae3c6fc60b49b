import { statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { createPositionMapper, deployRequestSchema, sourceMapSchema } from '@fusegate/sdk/contracts';
import { expect, test } from 'vitest';
import { createProject, runCli, writeProject } from './cli.ts';

const TOKEN = 'a-deploy-token-ending-1234';

/** Stands in for Fusegate, or for a proxy before it. */
async function startRemote(status, body, headers = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    void text(request).then((sent) => {
      requests.push({ url: request.url, body: sent });
      response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(server, { requests, url: `http://127.0.0.1:${server.address().port}` });
}

async function deployTo(project, url) {
  await project.write({ '.MCPFusionrc': JSON.stringify({ remote: url, serverId: 'id', token: TOKEN }) });
  return project.run('deploy');
}

test('remote merges into a file that only its owner reads and git ignores, and never prints the token', async () => {
  await using project = await writeProject({ '.MCPFusionrc': '\uFEFF{\r\n"mine": 1}', '.gitignore': 'dist' });
  expect((await project.run('remote')).stdout).toContain('http://127.0.0.1:8787');
  await project.run('remote', 'https://mcp.example.com/base//');
  const { stdout } = await project.run('remote', '--server-id', 'abc', '--token', TOKEN);
  expect(stdout).toContain('****1234');
  expect(stdout).not.toContain(TOKEN);
  expect(JSON.parse(await project.read('.MCPFusionrc'))).toEqual({
    mine: 1,
    remote: 'https://mcp.example.com/base',
    serverId: 'abc',
    token: TOKEN,
  });
  expect(statSync(join(project.path, '.MCPFusionrc')).mode & 0o777).toBe(0o600);
  expect(await project.read('.gitignore')).toBe('dist\n.MCPFusionrc\n');

  await project.run('token', '--clear');
  expect(await project.read('.MCPFusionrc')).not.toContain(TOKEN);
});

test('the variable beats .env, which beats the saved token', async () => {
  await using project = await writeProject({ '.MCPFusionrc': `{"token":"${TOKEN}"}` });
  expect((await project.run('token')).stdout).toContain('from .MCPFusionrc');
  await project.write({ '.env': `\uFEFF# Mine\rexport MCPFUSION_DEPLOY_TOKEN="${TOKEN}5"\r\n` });
  expect((await project.run('token')).stdout).toContain('****2345 (from .env)');
  const { stdout } = await runCli(['token'], { cwd: project.path, env: { MCPFUSION_DEPLOY_TOKEN: TOKEN } });
  expect(stdout).toContain('from MCPFUSION_DEPLOY_TOKEN');
});

test.each([
  ['.MCPFusionrc', `{"token":"${TOKEN}"`, 'is not valid JSON'],
  ['.MCPFusionrc', '{"serverId":7}', 'needs a string for "serverId"'],
  ['.env', Buffer.from(`\uFEFFMCPFUSION_DEPLOY_TOKEN=${TOKEN}`, 'utf16le'), 'is not UTF-8'],
])('a %s that cannot be read is named, and neither quoted nor replaced (%#)', async (file, contents, problem) => {
  await using project = await writeProject({ [file]: contents });
  const { code, stderr } = await project.run('remote', '--server-id', 'abc');
  expect(code).toBe(1);
  expect(stderr).toContain(`${file} ${problem}`);
  expect(stderr).not.toContain(TOKEN);
  expect(await project.read(file)).toBe(contents.toString());
});

test("the upload's source map leads to the author's line, and holds no source text or machine path", async () => {
  await using remote = await startRemote(200, { status: 'deployed', server_name: 'test', url: 'http://127.0.0.1/mcp' });
  await using project = await createProject();
  await project.write({ '../private/shared.ts': '// A remark.\nglobalThis.marker = 1;' });
  await project.edit('src/server.ts', 'void', "import '../../private/shared.ts';\nvoid");
  expect((await deployTo(project, `${remote.url}/base`)).code).toBe(0);

  expect(remote.requests).toMatchObject([{ url: '/base/servers/id/deploy' }]);
  const upload = deployRequestSchema.parse(JSON.parse(remote.requests[0].body));
  const [script, map] = [upload.bundle, upload.source_map].map((packed) =>
    String(gunzipSync(Buffer.from(packed, 'base64'))),
  );
  expect(map + script).not.toMatch(/A remark|private\/|fusegate-project-|\.\.\/\.\./);
  const lines = script.slice(0, script.indexOf('globalThis.marker')).split('\n');
  const frame = `Error\n    at x (connector.js:${lines.length}:${lines.at(-1).length + 1})`;
  expect(createPositionMapper(sourceMapSchema.parse(JSON.parse(map)))(frame)).toBe('Error\n    at ../shared.ts:2:1');
});

test('a redirect is not followed, and an answer can neither echo the token nor drive the terminal', async () => {
  await using project = await createProject();
  await using elsewhere = await startRemote(500, { message: `\u001b[2JNo ${TOKEN}`, violations: ['one'] });
  await using redirecting = await startRemote(307, '', { location: elsewhere.url });
  expect((await deployTo(project, redirecting.url)).stderr).toContain(`redirects to ${elsewhere.url}`);
  expect(elsewhere.requests).toEqual([]);
  expect(await deployTo(project, elsewhere.url)).toMatchObject({ code: 1, stderr: 'No ****1234\n  - one\n' });

  await using website = await startRemote(200, '<html>');
  expect((await deployTo(project, website.url)).stderr).toContain('did not answer as Fusegate does');
  await expect(project.read('mcpfusion.lock')).rejects.toThrow('ENOENT');
});

test("the CLI's own tokens do not reach a connector under dev", async () => {
  await using project = await writeProject({
    'src/server.ts': 'console.log(Object.keys(process.env).filter((name) => name.endsWith("_TOKEN")));',
  });
  const env = {
    MCPFUSION_DEPLOY_TOKEN: TOKEN,
    MCPFUSION_API_TOKEN: TOKEN,
    MCPFUSION_AGENT_TOKEN: TOKEN,
    MY_TOKEN: '1',
  };
  expect((await runCli(['dev', '--stdio'], { cwd: project.path, env })).stdout).toBe("[ 'MY_TOKEN' ]\n");
});

test('a token that is empty or damaged is refused unquoted, and no other takes its place', async () => {
  await using remote = await startRemote(200, { items: [], nextCursor: null });
  const args = ['tokens', 'list', '--url', remote.url, '--server-id', 'id', '--token', ''];
  const empty = await runCli(args, { env: { MCPFUSION_API_TOKEN: TOKEN } });
  expect(empty).toMatchObject({ code: 1, stderr: expect.stringContaining('--token is empty') });

  const input = '{"jsonrpc":"2.0","id":1,"method":"ping"}\n';
  const damaged = await runCli(['connect', remote.url], { env: { MCPFUSION_AGENT_TOKEN: `${TOKEN}\nmore` }, input });
  expect(damaged).toMatchObject({ code: 1, stderr: expect.stringContaining('MCPFUSION_AGENT_TOKEN') });
  expect(damaged.stdout + damaged.stderr).not.toContain(TOKEN);
  expect(remote.requests).toEqual([]);
});
