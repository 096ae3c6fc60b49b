// Installs the last commit as a user would, outside the checkout, and uses it. It needs the registry, and runs on the
// Node that starts it, so that it can be tried on each. This file must run on Node 20.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

const root = join(import.meta.dirname, '../..');
const scratch = mkdtempSync(join(tmpdir(), 'fusegate-install-'));
const clone = join(scratch, 'clone');
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

// Neither the checkout's programs nor its settings may stand in for what an installation lacks.
const PATH = [dirname(process.execPath), ...process.env.PATH.split(delimiter)]
  .filter((folder) => !folder.includes('node_modules'))
  .join(delimiter);
const inherited = Object.entries(process.env).filter(([name]) => !/^(FUSEGATE_|DATABASE_URL|REDIS_URL)/.test(name));
const env = { ...Object.fromEntries(inherited), PATH, npm_config_loglevel: 'error' };

function run(cwd, command, ...args) {
  return execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }).trim();
}

function readPackages(folder) {
  const { packages } = JSON.parse(readFileSync(join(folder, 'package-lock.json'), 'utf8'));
  return Object.entries(packages)
    .filter(([place]) => place.includes('node_modules/') && place !== 'node_modules/fusegate')
    .map(([place, { version, resolved }]) => ({ id: `${place.split('node_modules/').at(-1)}@${version}`, resolved }));
}

function install(t, name, ...args) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  run(folder, 'npm', 'install', '--no-audit', '--no-omit-lockfile-registry-resolved', ...args);

  const packages = readPackages(folder);
  const registry = run(folder, 'npm', 'config', 'get', 'registry');
  assert.deepEqual(
    packages.filter(({ resolved }) => !resolved?.startsWith(registry)),
    [],
  );
  const tested = new Set(readPackages(clone).map(({ id }) => id));
  const others = packages.filter(({ id }) => !tested.has(id)).map(({ id }) => id);
  t.diagnostic(`${packages.length} packages; not in our lockfile: ${others.join(', ') || 'none'}`);
  return folder;
}

/** Resolves with what it printed until it was ready. */
function start(t, folder) {
  const options = {
    cwd: folder,
    env: { ...env, FUSEGATE_PORT: '0', FUSEGATE_LOG_LEVEL: 'warn' },
    stdio: ['ignore', 'pipe', 'inherit'],
  };
  const child = spawn(join(folder, 'node_modules/.bin/fusegate'), ['start'], options);
  const closed = once(child, 'close');
  t.after(async () => {
    child.kill();
    assert.deepEqual(await closed, [0, null]);
  });
  let output = '';
  return new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => (output += text).includes('Fusegate is ready') && resolve(output));
    closed.then(() => reject(new Error('fusegate ended before it was ready.')), reject);
  });
}

async function use(t, folder) {
  const output = await start(t, folder);
  const printed = (label) => new RegExp(`${label} +(\\S+)`).exec(output)[1];
  const url = printed('ready at');
  t.diagnostic(/^Walls.*/m.exec(output)[0]);

  const page = await (await fetch(url)).text();
  const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], url));
  assert.match(`${script.status} ${script.headers.get('content-type')}`, /^200 .*javascript/);
  await script.arrayBuffer();

  const mcpfusion = join(folder, 'node_modules/.bin/mcpfusion');
  const project = join(folder, 'tasks');
  run(folder, mcpfusion, 'create', 'tasks', '--yes');
  run(project, mcpfusion, 'remote', url, '--server-id', printed('Server id'), '--token', printed('Deploy token'));
  run(project, mcpfusion, 'deploy');
  const answer = await fetch(printed('URL'), {
    method: 'POST',
    headers: { authorization: `Bearer ${printed('Agent token')}`, 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'tasks_list' } }),
  });
  const { result } = await answer.json();
  assert.ok(JSON.parse(result.content[0].text).length > 0);
}

run(scratch, 'git', 'clone', '--quiet', root, clone);

await test(`on Node ${process.versions.node}, from the tarball of a bare clone, with no install script`, async (t) => {
  const tarball = run(clone, 'npm', 'pack', '--silent');
  await use(t, install(t, 'from-tarball', '--ignore-scripts', join(clone, tarball)));
});

await test(`on Node ${process.versions.node}, from a git URL`, async (t) => {
  await use(t, install(t, 'from-git', `git+${pathToFileURL(clone).href}`));
});
