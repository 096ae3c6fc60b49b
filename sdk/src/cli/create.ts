import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Fault } from '../contracts/fault.ts';
import { SDK_ROOT } from '../installation.ts';
import { readTree } from './read-tree.ts';
import type { Shell } from './shell.ts';
import { packSdk, VENDORED_SDK } from './vendor.ts';

/** Safe as a directory, as a package name, and inside the templates' strings. */
const PROJECT_NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;

/** Writes a new project that deploys as it is, with nothing installed. */
export function create(shell: Shell, name: string, { vector }: { vector: string }): void {
  if (!PROJECT_NAME.test(name)) {
    throw new Fault(
      'bad_request',
      'A name starts with a letter or digit, then has up to 99 of those, ".", "_" or "-".',
    );
  }
  const directory = join(shell.cwd, name);
  if (existsSync(directory) && readdirSync(directory).length > 0) {
    throw new Fault('conflict', `${directory} already exists and is not empty. Choose another name.`);
  }

  const files = new Map<string, string | Uint8Array>([[VENDORED_SDK, packSdk()]]);
  for (const { name: path, data } of readTree(join(SDK_ROOT, 'dist/templates'), vector)) {
    // Under their real names, npm would leave out the first of these, and tools would take the second for a package.
    const target = path
      .slice(vector.length + 1)
      .replace(/^_gitignore$/, '.gitignore')
      .replace(/^_package\.json$/, 'package.json');
    files.set(target, data.toString().replaceAll('__NAME__', name));
  }
  for (const [path, data] of files) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), data);
  }

  shell.print(`Created ${name}. To deploy it:

  cd ${name}
  mcpfusion remote URL --server-id ID --token DEPLOY_TOKEN
  mcpfusion deploy`);
}
