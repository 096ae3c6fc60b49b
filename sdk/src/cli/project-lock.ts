// Keeps a project's `mcpfusion.lock` in step with its connector.
import { join } from 'node:path';
import type { Bundle } from '../bundler/bundle.ts';
import { inspectBundle } from '../bundler/inspect.ts';
import { usesFetch } from '../bundler/uses-fetch.ts';
import { SEVERITIES, type Change } from '../contracts/diff.ts';
import {
  diffSurfaces,
  formatLockfile,
  LOCKFILE,
  parseLockfile,
  type Surface,
  type Unusable,
} from '../lockfile/lockfile.ts';
import { readText, replaceFile } from './files.ts';
import { describeChange } from './output.ts';
import type { Shell } from './shell.ts';

export async function findSurface(bundle: Bundle, signal?: AbortSignal): Promise<Surface> {
  const [manifest, network] = await Promise.all([inspectBundle(bundle, { signal }), usesFetch(bundle.script)]);
  return { manifest, entitlements: { network } };
}

/** Prints each change since the lockfile was written. */
export function compareWithLock(shell: Shell, surface: Surface): Change[] | Unusable {
  const locked = parseLockfile(readText(join(shell.cwd, LOCKFILE)));
  if ('problem' in locked) return locked;
  const changes = diffSurfaces(locked, surface);
  for (const change of changes) shell.print(describeChange(change));
  return changes;
}

/** Such as "1 breaking, 2 safe". */
export function countChanges(changes: Change[]): string {
  return SEVERITIES.toReversed()
    .map((name) => [changes.filter(({ severity }) => severity === name).length, name] as const)
    .flatMap(([count, name]) => (count > 0 ? `${count} ${name}` : []))
    .join(', ');
}

/** Gives whether it wrote. A file that says the same is left alone, whatever its line ends or layout. */
export function updateLock(shell: Shell, surface: Surface): boolean {
  const changes = compareWithLock(shell, surface);
  if (Array.isArray(changes) && changes.length === 0) return false;
  replaceFile(join(shell.cwd, LOCKFILE), formatLockfile(surface));
  shell.print(
    Array.isArray(changes) ? `Updated ${LOCKFILE}: ${countChanges(changes)}.` : `Wrote ${LOCKFILE}. Commit it.`,
  );
  return true;
}
