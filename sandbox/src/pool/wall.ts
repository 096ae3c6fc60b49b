// The second wall: a jail that holds even when a guest has taken over its worker. Inside it there is no network, no other
// process and no writable file, and nothing to read but Node, its libraries and dist/sandbox.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join, normalize } from 'node:path';
import { promisify } from 'node:util';

export type Wall = 'bubblewrap' | 'none';

/** What to spawn, with an empty environment, so that Node runs with these arguments. */
export type Launcher = (nodeArgs: string[]) => [file: string, args: string[]];

const PROBE_TIMEOUT_MS = 10_000;
const NOBODY = '65534';

function findBubblewrap(): string {
  const paths = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'bwrap'));
  const found = paths.find((path) => path.startsWith('/') && existsSync(path));
  if (!found) throw new Error('bwrap is not on the PATH. Install the bubblewrap package.');
  return found;
}

/** A worker runs the same Node as this process, so it needs the libraries that this one has loaded. */
function listLibraries(): string[] {
  // Otherwise the report looks up the name of every socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const loaded: string[] = Reflect.get(process.report.getReport(), 'sharedObjects');
  return loaded.filter((path) => path.startsWith('/') && !path.endsWith('.node')).map(normalize);
}

/** `folder` is the real path of dist/sandbox. */
export function createLauncher(wall: Wall, folder: string): Launcher {
  if (wall === 'none') return (nodeArgs) => [process.execPath, nodeArgs];
  const bubblewrap = findBubblewrap();
  // The dynamic linker reads the first; the addon's loader chooses between glibc and musl by the second.
  const optional = ['/etc/ld.so.cache', '/etc/alpine-release'];
  const jail = [
    ['--unshare-all', '--unshare-user', '--disable-userns', '--uid', NOBODY, '--gid', NOBODY, '--cap-drop', 'ALL'],
    ['--die-with-parent', '--clearenv', '--hostname', 'worker', '--proc', '/proc', '--remount-ro', '/proc'],
    ...[process.execPath, ...new Set(listLibraries()), folder].map((path) => ['--ro-bind', path, path]),
    ...optional.map((path) => ['--ro-bind-try', path, path]),
    // No /dev, so no terminal to write to. That spares us --new-session, under which Linux would ignore a renice.
    ['--remount-ro', '/', '--chdir', folder],
  ].flat();
  return (nodeArgs) => [bubblewrap, [...jail, process.execPath, ...nodeArgs]];
}

/** Starts Node in the jail. Resolves with the reason why that fails on this machine, or with nothing. */
export async function probeWall(): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'bubblewrap runs only on Linux.';
  try {
    const [file, args] = createLauncher('bubblewrap', dirname(process.execPath))(['--eval', '']);
    await promisify(execFile)(file, args, { env: {}, timeout: PROBE_TIMEOUT_MS });
    return undefined;
  } catch (error) {
    const { stderr, message }: { stderr?: string; message?: string } = Object(error);
    return stderr?.trim().split('\n')[0] || message?.split('\n')[0]?.slice(0, 200);
  }
}
