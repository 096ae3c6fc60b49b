import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { getPriority, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { startBackend } from '../../../infra/e2e/loopback.ts';
import { DIST_DIR, startSandbox, targetOf } from '../fixtures/harness.ts';
import { scriptOf } from '../fixtures/scripts.ts';
import { until } from '../fixtures/until.ts';
import { listProcesses } from './priority.ts';
import { createLauncher, killWorker, probeWall, type Wall } from './wall.ts';

// Asked of bubblewrap itself, so that a fault in our own jail fails these tests instead of skipping them.
const canJail =
  spawnSync('bwrap', '--unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true'.split(' '))
    .status === 0;

test.runIf(process.platform === 'linux').each([
  [undefined, 'Install the bubblewrap package'],
  ['bwrap: Unknown option --disable-userns', 'Install bubblewrap 0.8 or later'],
  ['bwrap: setting up uid map: Permission denied', 'uid map: Permission denied" Let this user make user namespaces'],
])('the probe says what to do when bubblewrap answers %s', async (complaint, advice) => {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-path-'));
  if (complaint)
    await writeFile(join(folder.path, 'bwrap'), `#!/bin/sh\necho '${complaint}' >&2; exit 1`, { mode: 0o755 });
  vi.stubEnv('PATH', folder.path);
  expect(await probeWall().finally(() => vi.unstubAllEnvs())).toContain(advice);
});

describe.runIf(canJail)('the jail', () => {
  const launch = canJail ? createLauncher('bubblewrap', join(DIST_DIR, 'sandbox')) : undefined;

  test('passes its probe', async () => {
    expect(await probeWall()).toBeUndefined();
  });

  test("keeps a script without Node's permissions from our files, processes and listeners", async () => {
    await using backend = await startBackend();
    await using root = await mkdtempDisposable(join(tmpdir(), 'fusegate-jail-'));
    const folder = join(root.path, 'dist/sandbox');
    // A data directory beside the installation, inside it, and among the very files that a worker is given.
    const dataDirs = ['data', 'dist/.fusegate', 'dist/sandbox', 'dist/sandbox/libraries', 'dist/sandbox/.fusegate'];
    const keys = dataDirs.map((dataDir) => join(root.path, dataDir, 'master.key'));
    for (const key of keys) {
      await mkdir(dirname(key), { recursive: true });
      await writeFile(key, 'private');
    }
    await writeFile(
      join(folder, 'worker.cjs'),
      `const fs = require('node:fs/promises');
      const attempts = {
        reads: Promise.any(${JSON.stringify(keys)}.map((key) => fs.readFile(key))),
        writes: Promise.any(['made', 'guest.js'].map((name) => fs.writeFile(__dirname + '/' + name, ''))),
        sees: fs.readFile('/proc/${process.pid}/comm'),
        signals: Promise.try(() => process.kill(${process.pid}, 0)),
        connects: fetch('${backend.url}'),
      };
      Promise.allSettled(Object.values(attempts)).then((outcomes) => {
        console.log(JSON.stringify(Object.keys(attempts).filter((_, place) => outcomes[place].status === 'fulfilled')));
      });`,
    );
    await writeFile(join(folder, 'guest.js'), '');
    const attempt = async (wall: Wall) =>
      JSON.parse(await text(createLauncher(wall, folder)([join(folder, 'worker.cjs')]).stdout));
    expect(await attempt('bubblewrap')).toEqual([]);
    expect(backend.connections()).toBe(0);
    expect(await attempt('none')).toEqual(['reads', 'writes', 'sees', 'signals', 'connects']);
  });

  test('shares no process group with the host, and outlasts a signal to every process', async () => {
    await using jailed = startSandbox();
    const target = targetOf(scriptOf('return (globalThis.calls = (globalThis.calls ?? 0) + 1);'));
    await jailed.call(target);
    const leader = Number(jailed.logged.findLast(({ workerPid }) => workerPid)?.workerPid);
    const processes = listProcesses(leader);
    const groupOf = (pid) => Number(/^NSpgid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
    expect(processes.map(groupOf)).toEqual([leader, leader, leader]);
    for (const pid of processes) for (const signal of ['SIGINT', 'SIGTERM']) process.kill(pid, signal);
    expect([await jailed.call(target), await jailed.call(target)]).toEqual([2, 3]);
  });

  test('leaves nothing behind, at whatever moment of its start it is killed', async () => {
    for (let afterMs = 0; afterMs < 20; afterMs++) {
      const child = launch(['--eval', 'setInterval(() => {}, 1000)']);
      await sleep(afterMs);
      killWorker(child);
      // A process that was left would hold the pipes open.
      expect(await once(child, 'close')).toEqual([null, 'SIGKILL']);
    }
  });

  test('lets the worker inside it be reniced', async ({ skip }) => {
    await using jailed = startSandbox();
    const target = targetOf(scriptOf('for (;;);'));
    jailed.call(target).catch(() => {});
    await until(() => expect(getPriority(jailed.workerPidOf(target))).toBeGreaterThanOrEqual(10));
    const session = `/proc/${jailed.workerPidOf(target)}/autogroup`;
    skip(!existsSync(session), 'This kernel does not schedule by session.');
    await until(() => expect(readFileSync(session, 'utf8')).toMatch(/nice 1\d/));
  });

  test('holds workers that make snapshots, serve, fetch, meet their limits and end', async () => {
    await using backend = await startBackend(() => 'hello');
    await using jailed = startSandbox({ wall: 'bubblewrap', snapshots: true, limits: { workerRssMb: 300 } });
    const bomb =
      'for (const kept = []; ; ) kept.push(new Uint8Array(new WebAssembly.Memory({ initial: 512 }).buffer).fill(1));';
    const target = await jailed.deploy(scriptOf(`if (args.url) return (await fetch(args.url)).json(); ${bomb}`));
    await expect(jailed.call(target)).rejects.toMatchObject({ code: 'rss_limit_exceeded' });
    await until(() => expect(jailed.sandbox.stats().workers).toBe(0));
    expect(await jailed.call(target, { url: backend.url })).toBe('hello');
    expect(jailed.sandbox.stats().wakes).toEqual({ snapshot: 2, codeCache: 0, source: 0 });
  });
});
