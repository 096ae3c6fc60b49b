// A private PostgreSQL and Redis for tests and benchmarks, as durable as a production pair.
import { execFile, execFileSync, spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, existsSync, globSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './loopback.ts';

const HOST = '127.0.0.1';
const WAIT_MS = 60_000;

/** Can be stopped and started again, on its port and with its data. */
export interface Service {
  pid(): number;
  stop(signal: NodeJS.Signals): Promise<void>;
  start(): Promise<void>;
}

export interface Services {
  /** Names a superuser. For a database of your own, pass it to `createDatabase` of `@fusegate/prisma/testing`. */
  databaseUrl: string;
  redisUrl: string;
  postgres: Service;
  redis: Service;
  stop(): Promise<void>;
}

export async function startServices(): Promise<Services> {
  await using cleanup = new AsyncDisposableStack();
  const dir = mkdtempSync(join(tmpdir(), 'fusegate-services-'));
  cleanup.defer(() => rmSync(dir, { recursive: true, force: true }));
  const { url: databaseUrl, ...postgres } = await startPostgres(dir, cleanup);
  const { url: redisUrl, ...redis } = await startRedis(dir, cleanup);
  const running = cleanup.move();
  return { databaseUrl, redisUrl, postgres, redis, stop: () => running.disposeAsync() };
}

async function startPostgres(dir: string, cleanup: AsyncDisposableStack): Promise<Service & { url: string }> {
  const password = randomUUID();
  writeFileSync(join(dir, 'password'), password);
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: nobody('-u'), gid: nobody('-g') } : undefined;
  if (user) for (const path of [dir, join(dir, 'password')]) chownSync(path, user.uid, user.gid);
  const options = { cwd: dir, ...user };

  const init = '-D postgres -U postgres -A scram-sha-256 --pwfile=password -E UTF8 --no-locale --no-sync';
  await promisify(execFile)(findProgram('initdb'), init.split(' '), { ...options, timeout: WAIT_MS });
  const port = String(await freePort());
  const args = ['-D', 'postgres', '-h', HOST, '-p', port, '-k', '', '-c', 'max_connections=200'];
  const service = await serve(
    { program: 'postgres', args, options, readyLine: 'is ready to accept connections' },
    cleanup,
  );
  return { ...service, url: `postgres://postgres:${password}@${HOST}:${port}/postgres` };
}

async function startRedis(dir: string, cleanup: AsyncDisposableStack): Promise<Service & { url: string }> {
  const password = randomUUID();
  const port = String(await freePort());
  const durability = '--appendonly yes --appendfsync always --maxmemory-policy noeviction';
  const args = ['--bind', HOST, '--port', port, '--requirepass', password, ...durability.split(' ')];
  const service = await serve(
    { program: 'redis-server', args, options: { cwd: dir }, readyLine: 'Ready to accept' },
    cleanup,
  );
  return { ...service, url: `redis://:${password}@${HOST}:${port}` };
}

interface Server {
  program: string;
  args: string[];
  options: SpawnOptions;
  readyLine: string;
}

async function serve(server: Server, cleanup: AsyncDisposableStack): Promise<Service> {
  let child: ChildProcess | undefined;
  let closed: Promise<unknown> | undefined;
  const service: Service = {
    pid: () => Number(child?.pid),
    async stop(signal) {
      child?.kill(signal);
      const deadline = setTimeout(() => child?.kill('SIGKILL'), WAIT_MS);
      await closed;
      clearTimeout(deadline);
    },
    async start() {
      const started = (child = spawn(findProgram(server.program), server.args, { ...server.options, stdio: 'pipe' }));
      closed = new Promise((resolve) => started.once('close', resolve));
      await untilReady(started, server);
    },
  };
  // To both servers, SIGINT means: stop now, without waiting for clients.
  const interrupt = (): unknown => child?.kill('SIGINT');
  process.once('exit', interrupt);
  cleanup.defer(async () => {
    process.off('exit', interrupt);
    await service.stop('SIGINT');
  });
  await service.start();
  return service;
}

async function untilReady(child: ChildProcess, { program, readyLine }: Server): Promise<void> {
  let log = '';
  await new Promise<void>((resolve, reject) => {
    const fail = (): void => reject(new Error(`${program} did not start:\n${log}`));
    setTimeout(fail, WAIT_MS).unref();
    child.once('error', reject).once('close', fail);
    for (const output of [child.stdout, child.stderr]) {
      output?.on('data', (chunk: Buffer) => {
        log = log.slice(-4000) + chunk.toString();
        if (log.includes(readyLine)) resolve();
      });
    }
  });
}

function findProgram(name: string): string {
  const folders = [
    ...globSync('/usr/lib/postgresql/*/bin').sort().reverse(),
    ...(process.env.PATH ?? '').split(delimiter),
  ];
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`Cannot find ${name}. On Debian: apt-get install postgresql redis-server`);
  return path;
}

function nobody(flag: '-u' | '-g'): number {
  return Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
}
