import type { Command } from 'commander';
import { Fault } from '../../contracts/fault.ts';
import { LOCKFILE } from '../../lockfile/lockfile.ts';
import { compareWithLock, countChanges, findSurface, updateLock } from '../project-lock.ts';
import { bundleProject, entryOption, findEntry } from '../project.ts';
import type { Shell } from '../shell.ts';

export function define(command: Command, shell: Shell): void {
  command
    .option('--check', 'write nothing, and exit 1 on any change')
    .addOption(entryOption)
    .action((options) => lock(shell, options));
}

async function lock(shell: Shell, options: { check?: boolean; server?: string }): Promise<void> {
  const surface = await findSurface(await bundleProject(shell, findEntry(shell.cwd, options.server)));
  for (const warning of surface.manifest.warnings ?? []) shell.warn(warning);
  if (options.check) {
    const changes = compareWithLock(shell, surface);
    const remedy = 'Run "mcpfusion lock" and commit the file.';
    if ('problem' in changes) throw new Fault('conflict', `${LOCKFILE} ${changes.problem}. ${remedy}`);
    if (changes.length > 0)
      throw new Fault('conflict', `${LOCKFILE} is out of date: ${countChanges(changes)}. ${remedy}`);
  } else if (updateLock(shell, surface)) return;
  shell.print(`${LOCKFILE} is up to date.`);
}
