import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Option } from 'commander';
import { bundleConnector, type Bundle } from '../bundler/bundle.ts';
import { Fault } from '../contracts/fault.ts';
import type { Shell } from './shell.ts';

const ENTRIES = ['src/', ''].flatMap((folder) =>
  ['server.ts', 'index.ts', 'server.js', 'index.js'].map((file) => folder + file),
);

export const entryOption = new Option('--server <path>', 'the entry file (default: src/server.ts)');

export function findEntry(directory: string, given: string | undefined): string {
  const candidates = given === undefined ? ENTRIES : [given];
  const entry = candidates.find((path) => statSync(resolve(directory, path), { throwIfNoEntry: false })?.isFile());
  if (entry !== undefined) return entry;
  throw new Fault(
    'not_found',
    `There is no ${given ?? 'src/server.ts'} in ${directory}. Run this in the project, or name the entry with --server.`,
  );
}

export async function bundleProject(shell: Shell, entry: string): Promise<Bundle> {
  const bundle = await bundleConnector({ entry: resolve(shell.cwd, entry), root: shell.cwd });
  for (const warning of bundle.warnings) shell.warn(warning);
  return bundle;
}
