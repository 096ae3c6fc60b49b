import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { getPriority, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { startBackend } from '../../../infra/e2e/loopback.ts';
import { startSandbox, targetOf } from '../fixtures/harness.ts';
import { scriptOf } from '../fixtures/scripts.ts';
import { until } from '../fixtures/until.ts';
import { createLauncher, probeWall, type Wall } from './wall.ts';

test.runIf(process.platform === 'linux')('the probe says what to install when bubblewrap is missing', async () => {
  vi.stubEnv('PATH', '');
  expect(await probeWall().finally(() => vi.unstubAllEnvs())).toContain('Install the bubblewrap package');
});

describe.skipIf(await probeWall())('the jail', () => {
  test("keeps a script without Node's permissions from our files, processes and listeners", async () => {
    await using backend = await startBackend();
    await using dataDir = await mkdtempDisposable(join(tmpdir(), 'fusegate-data-'));
    await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-worker-'));
    await writeFile(join(dataDir.path, 'note'), 'private');
    const script = `const fs = require('node:fs/promises');
      const attempts = {
        reads: fs.readFile('${dataDir.path}/note'),
        writes: fs.writeFile('${folder.path}/made', ''),
        sees: fs.readFile('/proc/${process.pid}/comm', 'utf8'),
        connects: fetch('${backend.url}'),
      };
      Promise.allSettled(Object.values(attempts)).then((outcomes) => {
        console.log(Object.keys(attempts).filter((_, place) => outcomes[place].status === 'fulfilled').join());
      });`;
    async function attempt(wall: Wall) {
      const [file, args] = createLauncher(wall, folder.path)(['--eval', script]);
      return (await promisify(execFile)(file, args, { env: {} })).stdout.trim();
    }
    expect(await attempt('bubblewrap')).toBe('');
    expect(backend.connections()).toBe(0);
    expect(await attempt('none')).toBe('reads,writes,sees,connects');
  });

  test('lets the worker inside it be reniced', async () => {
    await using jailed = startSandbox({ wall: 'bubblewrap' });
    const target = targetOf(scriptOf('for (;;);'));
    jailed.call(target).catch(() => {});
    const childOf = (pid) => Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));
    // bubblewrap, then the first process of the new namespace, then Node.
    await until(() => expect(getPriority(childOf(childOf(jailed.workerPidOf(target))))).toBeGreaterThanOrEqual(10));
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
