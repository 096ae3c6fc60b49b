// Fails the build for what could never work on the platform, while the import can still be named. It helps the
// author and defends nothing.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { OnResolveResult, Plugin } from 'esbuild';

export const DISCOVERY_ADVICE =
  'looks for files, and a deployed connector has no file system. Import each tool and register it.';
const ADDON_ADVICE =
  'is a native addon, which cannot run on the platform. Use a package in JavaScript, or call a service with fetch.';

/** What addons use to find their binary, whose path is seldom written out. */
const ADDON_LOADERS = /^(bindings|detect-libc|node-gyp-build(-optional-packages)?|(@mapbox\/)?node-pre-gyp)$/;
const FILE_FINDERS = /^(glob|globby|fast-glob|tinyglobby|fdir|require-all|require-dir(ectory)?)$/;
const LISTING_CALL = /\b((?:readdir|opendir|glob)(?:Sync)?)\s*\(/;

export function packageOf(path: string): string | undefined {
  return /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path.replaceAll('\\', '/'))?.[1];
}

function refuse(name: string, advice: string): OnResolveResult {
  return { errors: [{ text: `"${name}" ${advice}` }] };
}

export function platformLimits(): Plugin {
  return {
    name: 'platform-limits',
    setup(build) {
      build.onLoad({ filter: /\.node$/ }, ({ path }) => refuse(packageOf(path) ?? basename(path), ADDON_ADVICE));
      build.onResolve({ filter: ADDON_LOADERS }, ({ path, importer }) =>
        refuse(packageOf(importer) ?? path, ADDON_ADVICE),
      );
      // A library may list files on a path that the connector never takes, so only the author's own code is refused.
      build.onResolve({ filter: FILE_FINDERS }, ({ path, importer }) =>
        packageOf(importer) ? undefined : refuse(path, DISCOVERY_ADVICE),
      );
      build.onResolve({ filter: /^(node:)?fs(\/promises)?$/, namespace: 'file' }, async ({ path, importer }) => {
        if (packageOf(importer)) return undefined;
        // Compiled first, so that a comment does not count.
        const loader = importer.endsWith('x') ? 'tsx' : 'ts';
        const { code } = await build.esbuild.transform(readFileSync(importer), { loader, minifyWhitespace: true });
        const call = LISTING_CALL.exec(code)?.[1];
        return call ? refuse(path, `is used for ${call}(), which ${DISCOVERY_ADVICE}`) : undefined;
      });
    },
  };
}
