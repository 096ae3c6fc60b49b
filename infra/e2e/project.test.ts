import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, createProject, runCli, startCli, typeCheck, writeProject } from './cli.ts';
import { connectClient, connectOlderClient } from './clients.ts';
import { send } from './http.ts';

const WAIT = { timeout: 30_000 };

describe('create', () => {
  test('a project type-checks, passes its tests and locks with its own copy of the SDK', async () => {
    await using project = await createProject();
    expect(await typeCheck(project)).toBe('');
    const own = (...args) =>
      spawnSync(process.execPath, ['node_modules/@mcpfusion/core/bin/mcpfusion.mjs', ...args], {
        cwd: project.path,
        encoding: 'utf8',
      });
    expect(own('test')).toMatchObject({ status: 0, stdout: expect.stringContaining('pass 2') });
    await project.run('lock');
    expect(own('lock', '--check').status).toBe(0);
    expect(own('upgrade').stderr).toContain("the project's own copy");

    await project.edit('src/tools.ts', 'task.status === status', 'task.status !== state');
    expect(await typeCheck(project)).toMatch(/src\/tools\.ts.*'state'/);
    expect(await project.run('test')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('tests/tasks.test.ts:10'),
    });
  });

  test('npm accepts its lockfile, which pins every package by digest and names no registry', async () => {
    await using project = await createProject();
    const { packages } = JSON.parse(await project.read('package-lock.json'));
    for (const [place, entry] of Object.entries(packages).slice(1)) {
      expect(entry.integrity).toMatch(/^sha512-/);
      expect(entry.resolved?.replace(/[^/]*$/, '')).toBe(place.includes('@mcpfusion/') ? 'file:vendor/' : undefined);
    }
    const args = [
      'ci',
      '--dry-run',
      '--offline',
      '--ignore-scripts',
      '--no-audit',
      '--no-update-notifier',
      '--cache',
      '.cache',
    ];
    expect(spawnSync('npm', args, { cwd: project.path, encoding: 'utf8' })).toMatchObject({ status: 0 });
  });

  test('git ignores the files that hold tokens, and keeps the vendored SDK', async () => {
    await using project = await createProject();
    await project.run('remote', '--token', 'a-deploy-token');
    await project.write({ '.env': 'A=1', '.env.local': 'A=1' });
    const git = (...args) => execFileSync('git', args, { cwd: project.path, encoding: 'utf8', stdio: 'pipe' });
    git('init');
    const untracked = git('ls-files', '--others', '--exclude-per-directory=.gitignore');
    expect(untracked).toContain('vendor/fusegate-sdk.tgz');
    expect(untracked).not.toMatch(/\.env|MCPFusionrc/);
  });

  test('it overwrites nothing, and takes no name that is a path or code', async () => {
    await using project = await writeProject({ 'notes.txt': 'mine' });
    const create = (...args) => runCli(['create', ...args], { cwd: dirname(project.path) });
    expect(await create('project', '--yes')).toMatchObject({ code: 1, stderr: expect.stringContaining('not empty') });
    expect(existsSync(join(project.path, 'package.json'))).toBe(false);
    for (const name of ['../up', "a'b", '.']) expect((await create(name)).stderr).toContain('A name starts');
    expect((await create()).stderr).toContain('Name the project');
  });
});

describe('upgrade', () => {
  test('it renews the vendored copy and its digest, and touches nothing else', async () => {
    await using project = await createProject();
    const [lock, tarball] = [
      await project.read('package-lock.json'),
      readFileSync(join(project.path, 'vendor/fusegate-sdk.tgz')),
    ];
    expect((await project.run('upgrade')).stdout).toContain('already has this SDK');

    await project.write({ 'vendor/fusegate-sdk.tgz': 'an older one' });
    await project.edit(
      'package-lock.json',
      JSON.parse(lock).packages['node_modules/@mcpfusion/core'].integrity,
      'sha512-old',
    );
    expect((await project.run('upgrade')).stdout).toContain('Updated vendor/fusegate-sdk.tgz, package-lock.json.');
    expect(readFileSync(join(project.path, 'vendor/fusegate-sdk.tgz')).equals(tarball)).toBe(true);
    expect(JSON.parse(await project.read('package-lock.json'))).toEqual(JSON.parse(lock));
  });

  test("it moves a project off the registry's packages, and keeps the layout of its package.json", async () => {
    const manifest = {
      name: 'mine',
      dependencies: { '@mcpfusion/core': '^5.0.7', ky: '2' },
      devDependencies: { '@mcpfusion/testing': '^5' },
    };
    await using project = await writeProject({
      'package.json': `\uFEFF${JSON.stringify(manifest, null, '\t').replaceAll('\n', '\r\n')}`,
    });
    await project.run('upgrade');
    const text = await project.read('package.json');
    expect(text).toContain('\r\n\t"name": "mine"');
    expect(text).not.toContain('^5');
    expect(JSON.parse(text).dependencies).toMatchObject({ ky: '2', '@mcpfusion/core': 'file:vendor/fusegate-sdk.tgz' });
    expect(await project.read('.gitignore')).toBe('.MCPFusionrc\n.env\n');
  });

  test('a damaged file stops it before anything is written', async () => {
    await using project = await writeProject({ 'package.json': '{}', 'package-lock.json': '{' });
    expect((await project.run('upgrade')).stderr).toContain('package-lock.json is not valid JSON');
    expect([await project.read('package.json'), existsSync(join(project.path, 'vendor'))]).toEqual(['{}', false]);
  });
});

describe('dev', () => {
  test('it serves, reloads on save at the same URL, outlasts mistakes and stops with its connector', async () => {
    await using project = await createProject();
    await project.edit(
      'src/tools.ts',
      "'Create a connector'",
      '`${process.env.TITLE} ${process.env.MCPFUSION_DEPLOY_TOKEN}`',
    );
    await project.write({ '.env': 'TITLE=first\nMCPFUSION_DEPLOY_TOKEN=a-deploy-token' });
    await using dev = startCli(['dev', '--port', '0'], { cwd: project.path });
    await expect.poll(() => dev.output(), WAIT).toContain('serving MCP at');
    const [url] = /http:\S+/.exec(dev.output());
    await using client = await connectClient({ url });
    const tasks = async () => (await client.callTool({ name: 'tasks_list', arguments: {} })).content[0].text;
    expect(await tasks()).toContain('first undefined');

    await project.write({ '.env': 'TITLE=second' });
    await expect.poll(tasks, WAIT).toContain('second');

    await project.edit('src/tools.ts', 'export const f =', 'export const f = =');
    await expect.poll(() => dev.output(), WAIT).toMatch(/src\/tools\.ts:5:\d+: Unexpected "="/);
    expect(await tasks()).toContain('second');

    await project.edit('src/tools.ts', 'export const f = =', 'throw new Error("not yet"); export const f =');
    await expect.poll(() => dev.output(), WAIT).toMatch(/not yet\n.*src\/tools\.ts:5:7[^]*Save a file/);

    await project.edit('src/tools.ts', 'throw new Error("not yet");', 'process.env.TITLE = "third";');
    await expect.poll(tasks, WAIT).toContain('third');

    await dev[Symbol.asyncDispose]();
    await expect(send('GET', url)).rejects.toThrow('fetch failed');
  });

  test('over stdio, a client keeps its connection across a reload', async () => {
    await using project = await createProject();
    await using client = await connectOlderClient({
      command: process.execPath,
      args: [CLI, 'dev', '--stdio'],
      cwd: project.path,
    });
    const tools = async () => JSON.stringify(await client.listTools(undefined, { timeout: 2000 }));
    await expect.poll(tools, WAIT).toContain('List the tasks');
    await project.edit('src/tools.ts', 'List the tasks', 'List every task');
    await expect.poll(tools, WAIT).toContain('List every task');
  });
});

describe('lock', () => {
  test('--check fails on each class of change and names its tool, until the file is written again', async () => {
    await using project = await createProject();
    expect(await project.run('lock', '--check')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is missing'),
    });
    await project.run('lock');
    const locked = await project.read('mcpfusion.lock');

    await project.edit('src/tools.ts', 'List the tasks', 'Fetch the tasks');
    expect(await project.run('lock', '--check')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^cosmetic +tool tasks\.list: description.*\n$/),
    });
    await project.edit('src/tools.ts', ".withNumber('id'", ".withOptionalString('why').withString('id'");
    await project.edit('src/presenter.ts', '.limit(50)', '');
    const { stdout } = await project.run('lock', '--check');
    expect(stdout).toMatch(
      /^breaking +tool tasks\.complete: "type" of parameter "id" changed from "number" to "string"$/m,
    );
    expect(stdout).toMatch(/^risky +tool tasks\.list: item limit removed: 50$/m);
    expect(stdout).toMatch(/^safe +tool tasks\.complete: optional parameter "why" added$/m);
    expect(await project.read('mcpfusion.lock')).toBe(locked);

    expect(await project.run('lock')).toMatchObject({ code: 0, stdout: expect.stringContaining(stdout) });
    expect((await project.run('lock', '--check')).code).toBe(0);
  });

  test('it records middleware, byte limits, invalidation, the network, prompts and credentials', async () => {
    await using project = await createProject();
    await project.run('lock');
    await project.edit(
      'src/tools.ts',
      ".mutation('tasks.complete')",
      `.mutation('tasks.complete')
      .use(f.middleware(async () => ({ user: await fetch('/me') }))).egress(2048).invalidates('tasks.*')`,
    );
    await project.edit(
      'src/server.ts',
      "'0.1.0',",
      `'0.1.0', credentials: { API_KEY: { label: 'Key', description: 'The key' } },
      prompts: [f.prompt('recap', { description: 'Recap', handler: () => ({ messages: [] }) })],`,
    );
    await project.edit('src/server.ts', 'void', "import { f } from './tools.ts';\nvoid");
    const { stdout } = await project.run('lock', '--check');
    for (const line of [
      /breaking +connector project: now uses the network/,
      /breaking +credential API_KEY: added/,
      /risky +tool tasks\.complete: middleware added/,
      /risky +tool tasks\.complete: invalidation added: "tasks\.\*"/,
      /safe +tool tasks\.complete: byte limit added: 2048/,
      /safe +prompt recap: added/,
    ])
      expect(stdout).toMatch(line);
  });

  test('the file depends on neither the place, the order of registering, nor a refactoring', async () => {
    await using project = await createProject();
    await using other = await createProject();
    await other.edit('src/registry.ts', 'listTasks, completeTask);', 'completeTask, listTasks);');
    await other.edit('src/tools.ts', '// Sample', 'const helper = Math.random(); globalThis.kept = helper;\n//');
    await Promise.all([project.run('lock'), other.run('lock')]);
    expect(await other.read('mcpfusion.lock')).toBe(await project.read('mcpfusion.lock'));
  });

  test("a file that git or an editor re-encoded still passes, and a newer CLI's is never replaced", async () => {
    await using project = await createProject();
    rmSync(join(project.path, 'vendor'), { recursive: true });
    await project.run('lock');
    const saved = `\uFEFF${(await project.read('mcpfusion.lock')).replaceAll('\n', '\r\n')}`;
    await project.write({ 'mcpfusion.lock': saved });
    expect(await project.run('lock')).toMatchObject({ code: 0, stdout: 'mcpfusion.lock is up to date.\n' });
    expect(await project.read('mcpfusion.lock')).toBe(saved);

    await project.write({ 'mcpfusion.lock': '{"lockfileVersion":3}' });
    expect(await project.run('lock')).toMatchObject({ code: 1, stderr: expect.stringContaining('newer CLI') });
    expect(await project.read('mcpfusion.lock')).toBe('{"lockfileVersion":3}');
  });
});
