import { basename, isAbsolute } from 'node:path';
import type { SourceMap } from '../contracts/source-map.ts';
import { STUB_NAMESPACE } from './node-stubs.ts';
import { SDK_NAMESPACE } from './own-sdk.ts';

/** The way to a file outside the project would tell how the author's machine is laid out. */
function withoutMachinePath(source: string): string {
  if (!source.startsWith('../') && !isAbsolute(source) && !source.startsWith('file:')) return source;
  const packageStart = source.lastIndexOf('node_modules/');
  return packageStart < 0 ? `../${basename(source)}` : source.slice(packageStart);
}

/** The part of esbuild's source map that may leave the machine. */
export function toPublicMap(json: string): SourceMap {
  const { sources, names, mappings }: SourceMap = JSON.parse(json);
  const isOurs = (source: string): boolean =>
    [SDK_NAMESPACE, STUB_NAMESPACE].some((name) => source.includes(`${name}:`));
  return {
    version: 3,
    sources: sources.map(withoutMachinePath),
    names,
    mappings,
    ignoreList: sources.flatMap((source, index) => (isOurs(source) ? index : [])),
  };
}
