import { Option, type Command } from 'commander';
import { Fault } from '../../contracts/fault.ts';
import { createPositionMapper } from '../../contracts/source-map.ts';
import { LOCKFILE } from '../../lockfile/lockfile.ts';
import { addApiOptions, findUrl, openApi, type ApiOptions } from '../api.ts';
import { findCommit } from '../commit.ts';
import { EXIT_HELD, printJson } from '../output.ts';
import { uploadBundle } from '../platform-client.ts';
import { findSurface, updateLock } from '../project-lock.ts';
import { bundleProject, entryOption, findEntry } from '../project.ts';
import { printable, type Shell } from '../shell.ts';

interface DeployOptions extends ApiOptions {
  server?: string;
  commit?: string;
}

export function define(command: Command, shell: Shell): void {
  addApiOptions(command, 'server')
    .addOption(entryOption)
    .option('--commit <sha>', "the commit to record (default: git's HEAD)")
    .addOption(new Option('--no-marketplace').hideHelp())
    .addHelpText('after', `\nIt exits with ${EXIT_HELD} when the deployment is held for approval.`)
    .action((options: DeployOptions) => {
      // Standard output is then for the result alone.
      const print = (text: string): void => console.error(printable(text));
      return deploy(options.json ? { ...shell, print } : shell, options);
    });
}

/** Bundles the project's connector and makes it the server's active deployment. */
async function deploy(shell: Shell, options: DeployOptions): Promise<void> {
  // A wrong setting is reported before the time that bundling takes.
  findUrl(shell, options);
  const entry = findEntry(shell.cwd, options.server);
  const [bundle, commit] = await Promise.all([bundleProject(shell, entry), findCommit(shell, options.commit)]);
  shell.print(`Bundled ${entry}: ${(bundle.sizeBytes / 1000).toFixed(1)} kB, sha256 ${bundle.hash.slice(0, 12)}`);
  const api = await openApi(shell, options, { isDeploy: true });
  const serverId = await api.serverId();

  // The platform alone decides whether the bundle starts. The boot here, meanwhile, serves only the lockfile.
  const refused = new AbortController();
  const [upload, surface] = await Promise.allSettled([
    uploadBundle(api.platform, serverId, { ...bundle, commit }).catch((error: unknown) => {
      refused.abort();
      if (!(error instanceof Fault) || error.code !== 'bundle_rejected') throw error;
      throw new Fault(error.code, createPositionMapper(bundle.sourceMap)(error.message));
    }),
    // A pipeline's checkout is left as it was.
    options.json ? undefined : findSurface(bundle, refused.signal),
  ]);
  if (upload.status === 'rejected') throw upload.reason;
  try {
    if (surface.status === 'rejected') throw surface.reason;
    if (surface.value) updateLock(shell, surface.value);
  } catch (error) {
    shell.warn(`${LOCKFILE} was not updated. ${error instanceof Error ? error.message : String(error)}`);
  }

  const reply = upload.value;
  const { status, server_name: name } = reply;
  if (status === 'held') process.exitCode = EXIT_HELD;
  if (options.json) return printJson({ ...reply, hash: bundle.hash, commit });
  for (const warning of reply.warnings) shell.warn(warning);
  if (status === 'held') shell.print(`Held on ${name}. A colleague can review it with "mcpfusion deployments held".`);
  else shell.print(status === 'restored' ? `The bundle is unchanged: restored on ${name}.` : `Deployed to ${name}.`);
  shell.print(reply.url);
}
