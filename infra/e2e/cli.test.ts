import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createProject, runCli } from './cli.ts';
import { CLIENTS, connectClient } from './clients.ts';
import { startStack, type Stack } from './stack.ts';

let stack: Stack;
beforeAll(async () => void (stack = await startStack()));
afterAll(() => stack.close());

async function linkedProject() {
  const [project, server] = await Promise.all([createProject(), stack.createServer()]);
  await project.run('remote', stack.url, '--server-id', server.id, '--token', server.deployToken);
  return Object.assign(project, { server });
}

test('a created project deploys untouched, and both official clients list and call its tools', async () => {
  await using project = await linkedProject();
  const { code, stdout, stderr } = await project.run('deploy');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const url = stdout.trim().split('\n').at(-1);
  expect(url).toBe(project.server.url);
  expect(await project.run('lock', '--check')).toMatchObject({ code: 0 });

  for (const { connect } of CLIENTS) {
    await using client = await connect({ url, token: project.server.token });
    expect((await client.listTools()).tools.map(({ name }) => name).sort()).toEqual(['tasks_complete', 'tasks_list']);
    const { content } = await client.callTool({ name: 'tasks_list', arguments: { status: 'open' } });
    expect(JSON.parse(content[0].text)).toEqual([{ id: 2, title: 'Connect it to a backend', status: 'open' }]);
    expect(await client.callTool({ name: 'tasks_complete', arguments: { id: 9 } })).toMatchObject({ isError: true });
  }
  await using modern = await connectClient(project.server);
  expect(modern.getNegotiatedProtocolVersion()).toBe('2026-07-28');
});

test('only an unchanged bundle is "restored", wherever its sources lie', async () => {
  await using project = await linkedProject();
  expect((await project.run('deploy')).stdout).not.toMatch(/restored/i);

  await using copy = await createProject();
  await copy.write({ '.MCPFusionrc': await project.read('.MCPFusionrc') });
  expect((await copy.run('deploy')).stdout).toContain('restored');

  await project.edit('src/tools.ts', 'List the tasks', 'List all the tasks');
  const changed = await project.run('deploy');
  expect(changed.stdout).toContain('Deployed');
  expect(changed.stdout).not.toMatch(/restored/i);
});

test('a bundle just under 1.5 MB deploys, and one over it is refused with its largest input', async () => {
  await using project = await linkedProject();
  await project.edit('src/server.ts', 'void', "import './ballast.ts';\nvoid");
  const ballast = (bytes) =>
    project.write({ 'src/ballast.ts': `globalThis.x = '${randomBytes(bytes / 2).toString('hex')}';` });
  await ballast(1_536_000);
  const over = await project.run('deploy');
  expect(over.code).toBe(1);
  expect(over.stderr).toMatch(/over the limit of 1\.5 MB.*\n {2}src\/ballast\.ts: 1,536,0\d\d bytes/);

  const excess = Number(/is ([\d,]+) bytes/.exec(over.stderr)[1].replaceAll(',', '')) - 1_536_000;
  await ballast(1_536_000 - excess - (excess % 2));
  expect(await project.run('deploy')).toMatchObject({ code: 0, stderr: '' });
});

test('a failed deploy names the file and line, and the last deployment keeps serving', async () => {
  await using project = await linkedProject();
  await project.run('deploy');
  const entry = await project.read('src/server.ts');
  const failures = [
    ['const a = ;', /src\/extra\.ts:2:11: Unexpected ";"/],
    ['import pad from "left-pad"; pad();', /src\/extra\.ts:2:17: Could not resolve "left-pad"\n.*Install/],
    ['await 1; export {};', /src\/extra\.ts:2:1: Top-level await.*\n.*async function/],
    ['throw new Error("no such region");', /no such region\n {4}at src\/extra\.ts:2:7/],
    ['import { tmpdir } from "os"; tmpdir();', /node:os\.tmpdir is not available.*\n {4}at src\/extra\.ts:2:30/],
  ];
  for (const [line, message] of failures) {
    await project.write({ 'src/server.ts': `import './extra.ts';\n${entry}`, 'src/extra.ts': `\n${line}` });
    const { code, stderr } = await project.run('deploy');
    expect(stderr).toMatch(message);
    expect(stderr).not.toContain('connector.js');
    expect(code).toBe(1);
  }
  expect((await project.server.call('tasks_list')).isError).toBeFalsy();
});

test('a token finds its server, and a wrong one is told apart from that of another server', async () => {
  await using project = await createProject();
  const [server, other] = await Promise.all([stack.createServer(), stack.createServer()]);
  await project.run('remote', `${stack.url}/`);
  expect((await project.run('deploy')).stderr).toContain('No deploy token');
  expect((await project.run('token', server.deployToken)).stdout).toContain(server.id);

  expect((await project.run('deploy', '--token', 'not-a-token')).stderr).toContain('The token was refused');
  expect((await project.run('deploy', '--token', server.token)).stderr).toMatch(/deploy token/);
  const env = { MCPFUSION_DEPLOY_TOKEN: other.deployToken };
  const foreign = await runCli(['deploy', '--cwd', project.path], { env });
  expect(foreign.stderr).toMatch(/may not deploy to this server|no such server/);
  expect(foreign.stdout + foreign.stderr).not.toContain(other.deployToken);
  expect((await project.run('deploy')).code).toBe(0);
});
