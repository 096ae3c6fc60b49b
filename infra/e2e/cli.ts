// Runs the built `mcpfusion` as an author does: a process of its own, with no settings but those it is given.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { parseTar } from 'nanotar';

export const REPOSITORY = join(import.meta.dirname, '../..');
export const CLI = join(REPOSITORY, 'sdk/bin/mcpfusion.mjs');

export interface CliResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

interface CliOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** Standard input, which is otherwise empty. */
  input?: string;
}

export interface RunningCli extends AsyncDisposable {
  /** What it has printed so far, on both streams. Wait for a line with `expect.poll`. */
  output(): string;
  exited: Promise<CliResult>;
}

/** For a command that keeps running. Disposing of it sends SIGTERM and waits. */
export function startCli(args: string[], { cwd = tmpdir(), env, input = '' }: CliOptions = {}): RunningCli {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => (printed[name] += text));
  }
  child.stdin.end(input);
  const exited = new Promise<CliResult>((resolve, reject) => {
    child.once('error', reject).once('close', (code) => resolve({ code, ...printed }));
  });
  return {
    output: () => printed.stdout + printed.stderr,
    exited,
    async [Symbol.asyncDispose]() {
      child.kill();
      await exited;
    },
  };
}

export function runCli(args: string[], options?: CliOptions): Promise<CliResult> {
  return startCli(args, options).exited;
}

/** A temporary directory to run the CLI in. Paths are relative to it. */
export interface Project extends AsyncDisposable {
  path: string;
  run(...args: string[]): Promise<CliResult>;
  read(file: string): Promise<string>;
  write(files: Record<string, string | Uint8Array>): Promise<void>;
  /** Replaces text that must be there. */
  edit(file: string, before: string, after: string): Promise<void>;
}

/** A project of just these files. */
export async function writeProject(files: Record<string, string | Uint8Array> = {}): Promise<Project> {
  const parent = await realpath(await mkdtemp(join(tmpdir(), 'fusegate-project-')));
  const path = join(parent, 'project');
  const project: Project = {
    path,
    run: (...args) => runCli(args, { cwd: path }),
    read: (file) => readFile(join(path, file), 'utf8'),
    async write(contents) {
      for (const [file, data] of Object.entries(contents)) {
        await mkdir(dirname(join(path, file)), { recursive: true });
        await writeFile(join(path, file), data);
      }
    },
    async edit(file, before, after) {
      const text = await project.read(file);
      if (!text.includes(before)) throw new Error(`${file} does not hold ${before}`);
      await project.write({ [file]: text.replace(before, () => after) });
    },
    [Symbol.asyncDispose]: () => rm(parent, { recursive: true, force: true }),
  };
  await mkdir(path);
  await project.write(files);
  return project;
}

/** What `mcpfusion create project --yes` makes, given these further arguments. */
export async function createProject(...args: string[]): Promise<Project> {
  const project = await writeProject();
  const { code, stderr } = await runCli(['create', 'project', '--yes', ...args], { cwd: dirname(project.path) });
  if (code !== 0) throw new Error(stderr);
  return project;
}

/** What `npm ci` would give, with no network: the vendored tarballs unpacked, and the rest linked from here. */
export async function install(project: Project): Promise<void> {
  const lock: { packages: Record<string, { resolved?: string }> } = JSON.parse(await project.read('package-lock.json'));
  for (const [place, { resolved }] of Object.entries(lock.packages)) {
    if (existsSync(join(project.path, place))) continue;
    if (resolved) {
      const files = parseTar(
        new Uint8Array(gunzipSync(await readFile(join(project.path, resolved.replace('file:', ''))))),
      );
      await project.write(
        Object.fromEntries(files.map(({ name, data }) => [name.replace('package', place), data ?? ''])),
      );
    } else if (existsSync(join(REPOSITORY, place))) {
      await mkdir(dirname(join(project.path, place)), { recursive: true });
      await symlink(join(REPOSITORY, place), join(project.path, place));
    }
  }
}

/** Installs, runs the project's `tsc` and gives what it printed, which is nothing when the types hold. */
export async function typeCheck(project: Project): Promise<string> {
  await install(project);
  const tsc = join(project.path, 'node_modules/typescript/bin/tsc');
  const { stdout, stderr } = spawnSync(process.execPath, [tsc], { cwd: project.path, encoding: 'utf8' });
  return stdout + stderr;
}
