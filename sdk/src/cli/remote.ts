import { readRc, updateRc, type Rc } from './rc-file.ts';
import { describeToken, findRemote, parseRemote, parseServerId, parseToken } from './settings.ts';
import type { Shell } from './shell.ts';

/** Saves the settings given, and shows those in force. It makes no request. */
export function remote(shell: Shell, url: string | undefined, options: { serverId?: string; token?: string }): void {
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
