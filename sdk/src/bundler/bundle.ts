import { createHash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build, type BuildOptions, type Metafile } from 'esbuild';
import { MAX_BUNDLE_BYTES } from '../contracts/deploy.ts';
import { Fault } from '../contracts/fault.ts';
import type { SourceMap } from '../contracts/source-map.ts';
import { buildFault, explainFailure, isAutoDiscover, locate, requireUtf8 } from './messages.ts';
import { nodeStubs } from './node-stubs.ts';
import { ownSdk } from './own-sdk.ts';
import { packageOf, platformLimits } from './platform-limits.ts';
import { toPublicMap } from './source-map.ts';

/** A connector, ready to upload. */
export interface Bundle {
  script: string;
  /** SHA-256 of the script, in hex. */
  hash: string;
  sizeBytes: number;
  /** Leads from the script back to the sources. It holds neither their text nor a path outside the project. */
  sourceMap: SourceMap;
  warnings: string[];
}

interface BundleOptions {
  entry: string;
  /** The project's directory: messages name files from here, and its `tsconfig.json` applies. By default, the entry's. */
  root?: string;
}

/**
 * Builds a connector into one script for the sandbox. The same sources give the same bytes wherever they lie.
 * Throws a {@link Fault} that says what to change when they do not build, or pass the size limit.
 */
export async function bundleConnector(options: BundleOptions): Promise<Bundle> {
  const entry = realpathSync(options.entry);
  const root = realpathSync(options.root ?? dirname(entry));

  const { outputFiles, metafile, warnings } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    outfile: 'connector.js',
    ...tsconfigOf(root),
    plugins: [ownSdk(), platformLimits(), nodeStubs()],
    bundle: true,
    format: 'iife',
    platform: 'browser',
    target: 'es2022',
    // The sandbox ties a fetch or a log line to its call by wrapping `then`, which a native `await` would bypass.
    supported: { 'async-await': false, 'async-generator': false, 'for-await': false },
    banner: { js: '"use strict";' },
    define: { global: 'globalThis' },
    minify: true,
    // Gathered at the end, licence comments would come with the paths of their files.
    legalComments: 'inline',
    sourcemap: 'external',
    sourcesContent: false,
    metafile: true,
    write: false,
    logLevel: 'silent',
  }).catch(explainFailure(root));
  if (warnings.some(isAutoDiscover)) throw buildFault(warnings.filter(isAutoDiscover));
  requireUtf8(root, Object.keys(metafile.inputs));

  const output = (extension: string): string => outputFiles.find(({ path }) => path.endsWith(extension))?.text ?? '';
  const script = output('.js')
    // A hashbang is a syntax error once anything precedes it. Its line stays, so that the source map holds.
    .replace(/^#!.*/, '')
    // The wrapper's call is in every stack trace of a boot. On a line of its own, it maps to none of the author's.
    .replace(/\}\)\(\);\n$/, '\n$&');
  const sizeBytes = Buffer.byteLength(script);
  if (sizeBytes > MAX_BUNDLE_BYTES) throw tooLarge(sizeBytes, metafile);
  return {
    script,
    hash: createHash('sha256').update(script).digest('hex'),
    sizeBytes,
    sourceMap: toPublicMap(output('.map')),
    warnings: warnings.map(locate),
  };
}

/** Left to itself, esbuild would also obey a tsconfig.json in any directory above the project. */
export function tsconfigOf(root: string): Pick<BuildOptions, 'tsconfig' | 'tsconfigRaw'> {
  const tsconfig = join(root, 'tsconfig.json');
  return existsSync(tsconfig) ? { tsconfig } : { tsconfigRaw: {} };
}

function tooLarge(sizeBytes: number, metafile: Metafile): Fault {
  const bytesByInput = new Map<string, number>();
  for (const { inputs } of Object.values(metafile.outputs)) {
    for (const [path, { bytesInOutput }] of Object.entries(inputs)) {
      // A package counts as one input, since it is kept or dropped whole.
      const input = packageOf(path) ?? path;
      bytesByInput.set(input, (bytesByInput.get(input) ?? 0) + bytesInOutput);
    }
  }
  const count = (bytes: number): string => `${bytes.toLocaleString('en-US')} bytes`;
  const largest = [...bytesByInput].sort(([, a], [, b]) => b - a).slice(0, 5);
  return new Fault(
    'too_large',
    `The bundle is ${count(sizeBytes)}, over the limit of 1.5 MB (${count(MAX_BUNDLE_BYTES)}). ` +
      `Remove or shrink its largest inputs:${largest.map(([input, bytes]) => `\n  ${input}: ${count(bytes)}`).join('')}`,
  );
}
