import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createTar } from 'nanotar';
import { SDK_MODULES, SDK_ROOT } from '../installation.ts';
import { readTree } from './read-tree.ts';

const tarballPath = (name: string): string => `vendor/fusegate-${name === 'core' ? 'sdk' : name}.tgz`;

/** What a project's `package.json` must depend on, so that no `@mcpfusion/*` name is ever asked of a registry. */
export const VENDORED_DEPENDENCIES: Record<string, string> = Object.fromEntries(
  SDK_MODULES.toSorted().map((name) => [`@mcpfusion/${name}`, `file:${tarballPath(name)}`]),
);

/** The tarballs behind {@link VENDORED_DEPENDENCIES}, by their path in a project. */
export function vendoredFiles(): Map<string, Uint8Array> {
  return new Map(SDK_MODULES.map((name) => [tarballPath(name), name === 'core' ? packSdk() : packAlias(name)]));
}

/** This SDK and CLI as an npm tarball, so that a project needs neither a Fusegate checkout nor a registry's copy. */
function packSdk(): Uint8Array {
  return pack([
    { name: 'package.json', data: readFileSync(join(SDK_ROOT, 'package.json')) },
    ...readTree(SDK_ROOT, 'bin'),
    ...readTree(SDK_ROOT, 'dist'),
  ]);
}

/**
 * A package that only forwards to the project's one copy of the SDK. It declares no dependency on that copy, since a
 * package manager could go to a registry for it.
 */
function packAlias(name: string): Uint8Array {
  const manifest = {
    name: `@fusegate/${name}`,
    version: '1.0.0',
    private: true,
    license: 'Apache-2.0',
    type: 'module',
    exports: { types: './index.d.ts', default: './index.js' },
  };
  const forward = `export * from '@mcpfusion/core/${name}';\n`;
  return pack([
    { name: 'package.json', data: JSON.stringify(manifest, null, 2) },
    { name: 'index.js', data: forward },
    { name: 'index.d.ts', data: forward },
  ]);
}

function pack(files: { name: string; data: Uint8Array | string }[]): Uint8Array {
  const entries = files.map(({ name, data }) => ({
    name: `package/${name}`,
    data,
    // A fixed time gives the same tarball for the same SDK, and so the same digest in a project's lockfile.
    attrs: { mode: name.startsWith('bin/') ? '755' : '644', mtime: Date.UTC(2000, 0) },
  }));
  return gzipSync(createTar(entries));
}
