// Writes a project's package-lock.json without asking a registry, so that a fresh clone passes `npm ci`. Its versions
// and digests are those that the SDK was built and tested with. No entry names a registry: npm uses the user's own.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { parseTar } from 'nanotar';
import { sortKeys } from '../contracts/diff-rules.ts';
import { isRecord } from '../contracts/is-record.ts';
import { SDK_ROOT } from '../installation.ts';
import { VENDORED_DEPENDENCIES } from './vendor.ts';

type Versions = Record<string, string>;

/** An entry of a lockfile's `packages`, or a package.json. */
export interface Package {
  name?: string;
  version?: string;
  dependencies?: Versions;
  devDependencies?: Versions;
  optionalDependencies?: Versions;
  peerDependencies?: Versions;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
  [field: string]: unknown;
}

type Packages = Record<string, Package>;
type Edge = 'dependencies' | 'dev' | 'optional' | 'peer';

const SDK_PLACE = 'node_modules/@mcpfusion/core';

/** The packages that the SDK was built with, placed as they are in a project. */
export function readKnownPackages(): Packages {
  const { packages }: { packages: Packages } = JSON.parse(
    readFileSync(join(SDK_ROOT, 'dist/package-lock.json'), 'utf8'),
  );
  return Object.fromEntries(
    Object.entries(packages).map(
      ([place, { dev: _d, devOptional: _e, optional: _o, peer: _p, resolved: _r, ...entry }]) => [
        place.replace(/^sdk\//, `${SDK_PLACE}/`),
        entry,
      ],
    ),
  );
}

/** The lockfile's entries for the tarballs of `vendoredFiles()`. */
export function describeVendored(tarballs: Map<string, Uint8Array>): Packages {
  return Object.fromEntries(
    Object.entries(VENDORED_DEPENDENCIES).map(([alias, resolved]) => {
      const tarball = tarballs.get(resolved.replace('file:', '')) ?? new Uint8Array();
      // Copied, since parseTar reads from the start of the underlying memory, which small Buffers share.
      const [file] = parseTar(new Uint8Array(gunzipSync(tarball)), {
        filter: ({ name }) => name === 'package/package.json',
      });
      const { name, version, license, dependencies, bin, engines }: Package = JSON.parse(String(file?.text));
      const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
      return [
        `node_modules/${alias}`,
        { name, version, resolved, integrity, license, dependencies, bin: sortKeys(bin), engines },
      ];
    }),
  );
}

/** Where Node.js finds `name` from the package at `place`. */
function resolvePlace(packages: Packages, place: string, name: string): string {
  const candidate = `${place && `${place}/`}node_modules/${name}`;
  if (candidate in packages) return candidate;
  if (place === '') throw new Error(`The SDK's build does not know the package ${name}.`);
  return resolvePlace(packages, place.slice(0, Math.max(0, place.lastIndexOf('/node_modules/'))), name);
}

/** The places that the project reaches without an edge of the kind `skipped`. */
function reach(packages: Packages, skipped?: Edge): Set<string> {
  const places = new Set(['']);
  for (const place of places) {
    const entry = packages[place] ?? {};
    const edges: Record<Edge, string[]> = {
      dependencies: Object.keys(entry.dependencies ?? {}),
      dev: Object.keys(entry.devDependencies ?? {}),
      optional: Object.keys(entry.optionalDependencies ?? {}),
      peer: Object.keys(entry.peerDependencies ?? {}).filter((name) => !entry.peerDependenciesMeta?.[name]?.optional),
    };
    for (const [edge, names] of Object.entries(edges)) {
      if (edge !== skipped) for (const name of names) places.add(resolvePlace(packages, place, name));
    }
  }
  return places;
}

/** An entry's fields as npm orders them, so that the first `npm install` leaves the file as it is. */
function inNpmOrder(entry: Package): Package {
  const leading = ['name', 'version', 'resolved', 'integrity', 'dependencies'];
  const rank = (key: string): string =>
    `${Number(isRecord(entry[key]))}${leading.includes(key) ? leading.indexOf(key) : key}`;
  return Object.fromEntries(Object.entries(entry).sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1)));
}

/** The lockfile of a new project, all of whose dependencies are among `available`. */
export function createPackageLock(
  { name, version, dependencies, devDependencies, engines }: Package,
  available: Packages,
): object {
  const packages: Packages = { ...available, '': { name, version, dependencies, devDependencies, engines } };
  // npm flags a package that is reached only by way of one kind of edge.
  const flags = (['dev', 'optional', 'peer'] as const).map((edge) => [edge, reach(packages, edge)] as const);
  const entries = [...reach(packages)]
    .sort((a, b) => a.localeCompare(b, 'en'))
    .map((place) => {
      const flagged = flags.filter(([, places]) => !places.has(place)).map(([edge]) => [edge, true]);
      return [place, inNpmOrder({ ...packages[place], ...Object.fromEntries(flagged) })];
    });
  return { name, version, lockfileVersion: 3, requires: true, packages: Object.fromEntries(entries) };
}
