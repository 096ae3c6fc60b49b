import { Option, type Command } from 'commander';
import { Fault } from '../../contracts/fault.ts';
import { createPositionMapper } from '../../contracts/source-map.ts';
import { LOCKFILE } from '../../lockfile/lockfile.ts';
import { fetchServer, uploadBundle, warnIfInsecure } from '../platform-client.ts';
import { findSurface, updateLock } from '../project-lock.ts';
import { bundleProject, entryOption, findEntry } from '../project.ts';
import { readRc } from '../rc-file.ts';
import { findRemote, findToken, parseServerId, TOKEN_VARIABLE } from '../settings.ts';
import type { Shell } from '../shell.ts';

interface DeployOptions {
  server?: string;
  token?: string;
  allowInsecure?: boolean;
}

export function define(command: Command, shell: Shell): void {
  command
    .addOption(entryOption)
    .option('--token <token>', "the server's deploy token")
    .option('--allow-insecure', 'do not warn about an http: URL')
    .addOption(new Option('--no-marketplace').hideHelp())
    .action((options) => deploy(shell, options));
}

/** Bundles the project's connector and makes it the server's active deployment. */
async function deploy(shell: Shell, options: DeployOptions): Promise<void> {
  const rc = readRc(shell.cwd);
  const url = findRemote(rc);
  const entry = findEntry(shell.cwd, options.server);
  const bundle = await bundleProject(shell, entry);
  shell.print(`Bundled ${entry}: ${(bundle.sizeBytes / 1000).toFixed(1)} kB, sha256 ${bundle.hash.slice(0, 12)}`);

  const token = findToken(shell, rc, options.token);
  if (!token) {
    throw new Fault('unauthenticated', `No deploy token. Run "mcpfusion token TOKEN", or set ${TOKEN_VARIABLE}.`);
  }
  if (!options.allowInsecure) warnIfInsecure(shell, url);
  const platform = { url, token: token.value };
  const serverId = rc.serverId ? parseServerId(rc.serverId) : (await fetchServer(platform)).id;

  // The platform alone decides whether the bundle starts. The boot here, meanwhile, serves only the lockfile.
  const refused = new AbortController();
  const [upload, surface] = await Promise.allSettled([
    uploadBundle(platform, serverId, bundle).catch((error: unknown) => {
      refused.abort();
      if (!(error instanceof Fault) || error.code !== 'bundle_rejected') throw error;
      throw new Fault(error.code, createPositionMapper(bundle.sourceMap)(error.message));
    }),
    findSurface(bundle, refused.signal),
  ]);
  if (upload.status === 'rejected') throw upload.reason;
  try {
    if (surface.status === 'rejected') throw surface.reason;
    updateLock(shell, surface.value);
  } catch (error) {
    shell.warn(`${LOCKFILE} was not updated. ${error instanceof Error ? error.message : String(error)}`);
  }

  const reply = upload.value;
  for (const warning of reply.warnings) shell.warn(warning);
  shell.print(
    reply.status === 'restored'
      ? `The bundle is unchanged: restored on ${reply.server_name}.`
      : `Deployed to ${reply.server_name}.`,
  );
  shell.print(reply.url);
}
