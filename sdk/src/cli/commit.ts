import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { commitSchema } from '../contracts/deploy.ts';
import { Fault } from '../contracts/fault.ts';
import { LOCKFILE } from '../lockfile/lockfile.ts';
import type { Shell } from './shell.ts';

/** The commit given, or else git's. Nothing outside a repository, or without git. */
export async function findCommit({ cwd }: Shell, given: string | undefined): Promise<string | undefined> {
  if (given !== undefined) {
    const { data } = commitSchema.safeParse(given.trim().toLowerCase());
    if (data) return data;
    throw new Fault('bad_request', "--commit takes a commit's id: 7 to 64 hex digits.");
  }
  // A deploy itself writes the lockfile, which is no part of the bundle.
  const args = ['--no-optional-locks', 'status', '--porcelain=v2', '--branch', '--', '.', `:!${LOCKFILE}`];
  const status = await promisify(execFile)('git', args, { cwd, timeout: 5000 }).catch(() => undefined);
  const head = status && /^# branch\.oid ([0-9a-f]+)$/m.exec(status.stdout)?.[1];
  return head && /^[^#\n]/m.test(status.stdout) ? `${head}-dirty` : head;
}
