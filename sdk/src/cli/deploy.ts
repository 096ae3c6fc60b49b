import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleConnector } from '../bundler/bundle.ts';
import { Fault } from '../contracts/fault.ts';
import { createPositionMapper } from '../contracts/source-map.ts';
import { fetchServer, uploadBundle, warnIfInsecure } from './platform-client.ts';
import { readRc } from './rc-file.ts';
import { findRemote, findToken, parseServerId, TOKEN_VARIABLE } from './settings.ts';
import type { Shell } from './shell.ts';

const ENTRIES = ['src/', ''].flatMap((folder) =>
  ['server.ts', 'index.ts', 'server.js', 'index.js'].map((file) => folder + file),
);

interface DeployOptions {
  server?: string;
  token?: string;
  allowInsecure?: boolean;
}

/** Bundles the project's connector and makes it the server's active deployment. */
export async function deploy(shell: Shell, options: DeployOptions): Promise<void> {
  const rc = readRc(shell.cwd);
  const url = findRemote(rc);
  const entry = findEntry(shell.cwd, options.server);
  const bundle = await bundleConnector({ entry: resolve(shell.cwd, entry), root: shell.cwd });
  for (const warning of bundle.warnings) shell.warn(warning);
  shell.print(`Bundled ${entry}: ${(bundle.sizeBytes / 1000).toFixed(1)} kB, sha256 ${bundle.hash.slice(0, 12)}`);

  const token = findToken(shell, rc, options.token);
  if (!token) {
    throw new Fault('unauthenticated', `No deploy token. Run "mcpfusion token TOKEN", or set ${TOKEN_VARIABLE}.`);
  }
  if (!options.allowInsecure) warnIfInsecure(shell, url);
  const platform = { url, token: token.value };
  const serverId = rc.serverId ? parseServerId(rc.serverId) : (await fetchServer(platform)).id;

  const reply = await uploadBundle(platform, serverId, bundle).catch((error: unknown) => {
    if (!(error instanceof Fault) || error.code !== 'bundle_rejected') throw error;
    throw new Fault(error.code, createPositionMapper(bundle.sourceMap)(error.message));
  });
  for (const warning of reply.warnings) shell.warn(warning);
  shell.print(
    reply.status === 'restored'
      ? `The bundle is unchanged: restored on ${reply.server_name}.`
      : `Deployed to ${reply.server_name}.`,
  );
  shell.print(reply.url);
}

function findEntry(directory: string, given: string | undefined): string {
  const candidates = given === undefined ? ENTRIES : [given];
  const entry = candidates.find((path) => statSync(resolve(directory, path), { throwIfNoEntry: false })?.isFile());
  if (entry !== undefined) return entry;
  throw new Fault(
    'not_found',
    `There is no ${given ?? 'src/server.ts'} in ${directory}. Run this in the project, or name the entry with --server.`,
  );
}
