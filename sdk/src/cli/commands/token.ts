import type { Command } from 'commander';
import { Fault } from '../../contracts/fault.ts';
import { fetchServer, warnIfInsecure } from '../platform-client.ts';
import { RC_FILE, readRc, updateRc } from '../rc-file.ts';
import { describeToken, findRemote, findToken, maskToken, parseToken } from '../settings.ts';
import type { Shell } from '../shell.ts';

interface TokenOptions {
  clear?: boolean;
  allowInsecure?: boolean;
}

export function define(command: Command, shell: Shell): void {
  command
    .argument('[token]', "a server's deploy token")
    .option('--clear', 'remove the saved token')
    .option('--allow-insecure', 'do not warn about an http: URL')
    .action((text, options) => token(shell, text, options));
}

/** Saves a token together with the id of its server, clears it, or shows the one in force. */
async function token(shell: Shell, text: string | undefined, options: TokenOptions): Promise<void> {
  if (options.clear && text !== undefined) throw new Fault('bad_request', 'Give a token or --clear, not both.');
  if (options.clear) clear(shell);
  else if (text !== undefined) await save(shell, parseToken(text), options);
  else return shell.print(`Token  ${describeToken(shell, readRc(shell.cwd))}`);

  const other = findToken(shell, {});
  if (other) shell.warn(`Deploys use the token from ${other.source} for as long as it is set.`);
}

function clear(shell: Shell): void {
  if (readRc(shell.cwd).token === undefined) return shell.print(`${RC_FILE} holds no token.`);
  updateRc(shell.cwd, { token: undefined });
  shell.print(`Removed the token from ${RC_FILE}.`);
}

async function save(shell: Shell, value: string, { allowInsecure }: TokenOptions): Promise<void> {
  const url = findRemote(readRc(shell.cwd));
  updateRc(shell.cwd, { token: value });
  shell.print(`Saved the token ${maskToken(value)} in ${RC_FILE}.`);
  if (!allowInsecure) warnIfInsecure(shell, url);
  try {
    const server = await fetchServer({ url, token: value });
    updateRc(shell.cwd, { serverId: server.id });
    shell.print(`It deploys to ${server.name} (${server.id}).`);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    shell.warn(`Could not look up its server. ${error.message}`);
  }
}
