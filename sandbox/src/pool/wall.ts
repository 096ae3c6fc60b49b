// The second wall: a jail that holds even when a guest has taken over its worker. Inside it there is no network, no other
// process and no writable file, and nothing to read but Node, its libraries and the worker's own code.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, globSync } from 'node:fs';
import { delimiter, join, normalize } from 'node:path';
import { text } from 'node:stream/consumers';

export type Wall = 'bubblewrap' | 'none';

/** Starts Node with these arguments and an empty environment. End it with `killWorker`. */
export type Launcher = (nodeArgs: string[]) => ChildProcessWithoutNullStreams;

const PROBE_TIMEOUT_MS = 20_000;
const NOBODY = '65534';
/** File by file, so that nothing which an operator keeps in these folders comes along. */
const WORKER_FILES = [
  'worker.cjs',
  'guest.js',
  'libraries/*.js',
  `prebuilds/linux-${process.arch}/*.abi${process.versions.modules}.*.node`,
];
/** The dynamic linker reads the first; the addon's loader chooses between glibc and musl by the second. */
const OPTIONAL_FILES = ['/etc/ld.so.cache', '/etc/alpine-release'];
/** A service manager signals every process at once. bubblewrap would die of it, with calls that the host is finishing. */
const IGNORING_SIGNALS = 'trap "" HUP INT TERM; exec "$@"';

function findBubblewrap(): string | undefined {
  const paths = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'bwrap'));
  return paths.find((path) => path.startsWith('/') && existsSync(path));
}

/** A worker runs the same Node as this process, so it needs the libraries that this one has loaded. */
function listLibraries(): string[] {
  // Otherwise the report looks up the name of every socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const loaded: string[] = Reflect.get(process.report.getReport(), 'sharedObjects');
  return loaded.filter((path) => path.startsWith('/') && !path.endsWith('.node')).map(normalize);
}

/** In a session of its own: a signal to one's own process group crosses a PID namespace, and would reach the host. */
function startApart(file: string, args: string[]): ChildProcessWithoutNullStreams {
  return spawn(file, args, { env: {}, cwd: '/', detached: true });
}

function createJail(files: string[]): Launcher {
  const bubblewrap = findBubblewrap();
  if (!bubblewrap) throw new Error('bwrap is not on the PATH.');
  const jail = [
    ['--unshare-all', '--unshare-user', '--disable-userns', '--uid', NOBODY, '--gid', NOBODY, '--cap-drop', 'ALL'],
    ['--die-with-parent', '--clearenv', '--hostname', 'worker'],
    // The watchdog reads the worker's memory here.
    ['--proc', '/proc', '--remount-ro', '/proc'],
    ...[process.execPath, ...new Set(listLibraries()), ...files].map((path) => ['--ro-bind', path, path]),
    ...OPTIONAL_FILES.map((path) => ['--ro-bind-try', path, path]),
    ['--remount-ro', '/'],
  ].flat();
  return (nodeArgs) =>
    startApart('/bin/sh', ['-c', IGNORING_SIGNALS, 'sh', bubblewrap, ...jail, process.execPath, ...nodeArgs]);
}

/** `folder` is the real path of dist/sandbox. */
export function createLauncher(wall: Wall, folder: string): Launcher {
  if (wall === 'none') return (nodeArgs) => startApart(process.execPath, nodeArgs);
  return createJail(globSync(WORKER_FILES, { cwd: folder }).map((name) => join(folder, name)));
}

/** The whole process group: when bubblewrap alone is killed as it starts, its child waits for it for ever. */
export function killWorker({ pid, exitCode, signalCode }: ChildProcessWithoutNullStreams): void {
  // Once it has been waited for, its id may be another's.
  if (pid === undefined || exitCode !== null || signalCode !== null) return;
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // Nothing of the group is left alive.
  }
}

function adviseOn(complaint: string): string {
  if (complaint.includes('Unknown option')) return 'Install bubblewrap 0.8 or later.';
  if (!complaint.startsWith('bwrap:')) return 'Use a Node from nodejs.org or conda-forge, which needs no other files.';
  return 'Let this user make user namespaces and mount /proc in them (docs/install.md says how).';
}

/** Starts Node in the jail. Resolves with why that fails on this machine and what to do about it, or with nothing. */
export async function probeWall(): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'bubblewrap runs only on Linux.';
  if (!findBubblewrap()) return 'bwrap is not on the PATH. Install the bubblewrap package, 0.8 or later.';
  const child = createJail([])(['--eval', 'process.memoryUsage.rss()']);
  const deadline = setTimeout(() => killWorker(child), PROBE_TIMEOUT_MS);
  const [[code, signal], stderr] = await Promise.all([once(child, 'close'), text(child.stderr)]);
  clearTimeout(deadline);
  if (code === 0) return undefined;
  const [complaint] = stderr.trim().split('\n');
  return complaint ? `"${complaint}" ${adviseOn(complaint)}` : `Its trial run ended with ${signal ?? code}.`;
}
