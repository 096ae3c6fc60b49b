import type { Command } from 'commander';
import { readRc, updateRc, type Rc } from '../rc-file.ts';
import { describeToken, findRemote, parseRemote, parseServerId, parseToken } from '../settings.ts';
import type { Shell } from '../shell.ts';

export function define(command: Command, shell: Shell): void {
  command
    .argument('[url]', "Fusegate's URL")
    .option('--server-id <id>', 'the server to deploy to')
    .option('--token <token>', "the server's deploy token")
    .action((url, options) => remote(shell, url, options));
}

/** Saves the settings given, and shows those in force. It makes no request. */
function remote(shell: Shell, url: string | undefined, options: { serverId?: string; token?: string }): void {
  const changes: Rc = {};
  if (url !== undefined) changes.remote = parseRemote(url);
  if (options.serverId !== undefined) changes.serverId = parseServerId(options.serverId);
  if (options.token !== undefined) changes.token = parseToken(options.token);
  if (Object.keys(changes).length > 0) updateRc(shell.cwd, changes);

  const rc = readRc(shell.cwd);
  shell.print(`Remote  ${findRemote(rc)}`);
  shell.print(`Server  ${rc.serverId || 'not set'}`);
  shell.print(`Token   ${describeToken(shell, rc)}`);
}
