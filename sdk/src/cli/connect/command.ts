import type { AuthProvider } from '@modelcontextprotocol/client';
import type { Command } from 'commander';
import { Fault } from '../../contracts/fault.ts';
import { warnIfInsecure } from '../platform-client.ts';
import { AGENT_TOKEN_VARIABLE, readToken } from '../settings.ts';
import type { Shell } from '../shell.ts';
import { bridge } from './bridge.ts';
import { openSavedSignIn } from './saved.ts';

export function define(command: Command, shell: Shell): void {
  command
    .argument('<url>', "the server's URL")
    .option('--sign-out', 'disconnect this computer from the server, and forget its tokens')
    .option('--allow-insecure', 'do not warn about an http: URL')
    .addHelpText('after', `\nIt signs you in through the browser, unless ${AGENT_TOKEN_VARIABLE} holds an agent token.`)
    .action((text, options) => connect(shell, text, options));
}

function parseUrl(text: string): URL {
  const url = URL.parse(text.trim());
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw new Fault('bad_request', "Give the server's URL, such as https://fusegate.example.com/mcp/<server id>.");
  }
  return new URL(url.origin + url.pathname.replace(/\/+$/, ''));
}

async function connect(
  shell: Shell,
  text: string,
  options: { signOut?: boolean; allowInsecure?: boolean },
): Promise<void> {
  const url = parseUrl(text);
  if (!options.allowInsecure) warnIfInsecure(shell, url.origin);
  const saved = openSavedSignIn(shell, url);
  if (options.signOut) return shell.print((await saved.signOut()) ? 'Signed out.' : 'You were not signed in there.');

  const token = readToken(shell.env[AGENT_TOKEN_VARIABLE], AGENT_TOKEN_VARIABLE);
  const hasToken = Boolean(token) || url.pathname.includes('/t/fg_agent_');
  // A person at a terminal is no MCP client. They want to sign in ahead of time.
  if (shell.ask && !hasToken) {
    await saved.token();
    await saved.onUnauthorized();
    const config = { mcpServers: { fusegate: { command: 'mcpfusion', args: ['connect', url.href] } } };
    return shell.print(`Signed in. Give your MCP client this configuration:\n${JSON.stringify(config, null, 2)}`);
  }
  const authProvider: AuthProvider | undefined = hasToken ? undefined : saved;
  await bridge(
    url,
    { authProvider, requestInit: { headers: token ? { authorization: `Bearer ${token}` } : {} } },
    shell,
  );
  // A sign-in that is still waiting for the browser has nobody left to serve.
  process.exit(0);
}
