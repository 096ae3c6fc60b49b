import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createTar } from 'nanotar';
import { SDK_ROOT } from '../installation.ts';
import { readTree } from './read-tree.ts';

/** Where a project keeps its copy of the SDK. Its `package.json` installs this as `@mcpfusion/core`. */
export const VENDORED_SDK = 'vendor/fusegate-sdk.tgz';

/** This SDK and CLI as an npm tarball, so that a project needs neither a Fusegate checkout nor a registry's copy. */
export function packSdk(): Uint8Array {
  const files = [
    { name: 'package.json', data: readFileSync(join(SDK_ROOT, 'package.json')) },
    ...readTree(SDK_ROOT, 'bin'),
    ...readTree(SDK_ROOT, 'dist'),
  ];
  const entries = files.map(({ name, data }) => ({
    name: `package/${name}`,
    data,
    // A fixed time gives the same tarball for the same SDK, and so the same digest in a project's lockfile.
    attrs: { mode: name.startsWith('bin/') ? '755' : '644', mtime: Date.UTC(2000, 0) },
  }));
  return gzipSync(createTar(entries));
}
