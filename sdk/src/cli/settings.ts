// No message here repeats a value that it refuses, since people paste tokens in the wrong place.
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { Fault } from '../contracts/fault.ts';
import { readText } from './files.ts';
import { RC_FILE, type Rc } from './rc-file.ts';
import type { Shell } from './shell.ts';

const DEFAULT_REMOTE = 'http://127.0.0.1:8787';
export const DEPLOY_TOKEN_VARIABLE = 'MCPFUSION_DEPLOY_TOKEN';
export const API_TOKEN_VARIABLE = 'MCPFUSION_API_TOKEN';
export const AGENT_TOKEN_VARIABLE = 'MCPFUSION_AGENT_TOKEN';

export function parseRemote(text: string): string {
  const url = URL.parse(text);
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new Fault(
      'bad_setting',
      'The remote must be an http: or https: URL with no user, query or fragment. ' +
        `Set one with "mcpfusion remote ${DEFAULT_REMOTE}".`,
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

export function parseServerId(text: string): string {
  if (/^[\w-]+$/.test(text.trim())) return text.trim();
  throw new Fault(
    'bad_setting',
    'A server id has only letters, digits, "-" and "_". Set it with "mcpfusion remote --server-id ID".',
  );
}

export function parseToken(text: string, source = 'the command line'): string {
  if (/^[!-~]+$/.test(text.trim())) return text.trim();
  throw new Fault(
    'bad_setting',
    `The token from ${source} is empty, or has a space or a stray character. Copy it again.`,
  );
}

export function findRemote(rc: Rc): string {
  return parseRemote(rc.remote || DEFAULT_REMOTE);
}

export function readDotEnv(directory: string): Record<string, string | undefined> {
  return parseEnv(readText(join(directory, '.env')).replace(/\r\n?/g, '\n'));
}

/** The token that a variable holds. A blank one holds none. */
export function readToken(text: string | undefined, source: string): string | undefined {
  return text?.trim() ? parseToken(text, source) : undefined;
}

/** The deploy token in force, and where it comes from. */
export function findToken({ cwd, env }: Shell, rc: Rc): { value: string; source: string } | undefined {
  const from = (source: string, text: string | undefined): ReturnType<typeof findToken> => {
    const value = readToken(text, source);
    return value === undefined ? undefined : { value, source };
  };
  return (
    from(DEPLOY_TOKEN_VARIABLE, env[DEPLOY_TOKEN_VARIABLE]) ??
    from('.env', readDotEnv(cwd)[DEPLOY_TOKEN_VARIABLE]) ??
    from(RC_FILE, rc.token)
  );
}

/** Enough of a token to tell it from another. */
export function maskToken(token: string): string {
  return token.length < 16 ? '****' : `****${token.slice(-4)}`;
}

export function describeToken(shell: Shell, rc: Rc): string {
  const token = findToken(shell, rc);
  return token ? `${maskToken(token.value)} (from ${token.source})` : 'not set';
}
