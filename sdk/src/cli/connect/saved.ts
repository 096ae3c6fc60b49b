// Keeps one server's tokens in a file that only its owner can read. A client may run several bridges at once, and a
// refresh token that is used twice ends the connection, so they renew under a lock.
import { createHash } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { lock } from 'proper-lockfile';
import type { Shell } from '../shell.ts';
import { renewTokens, revokeTokens, SIGN_IN_MS, signInByBrowser, tokensSchema, type Tokens } from './oauth.ts';

const RETRY_MS = 250;

interface SavedSignIn {
  token(): Promise<string | undefined>;
  /** Gets a token other than the last one given: another bridge's, a refreshed one, or one from the browser. */
  onUnauthorized(): Promise<void>;
  /** Resolves with whether there was anything to forget. */
  signOut(): Promise<boolean>;
}

async function read(file: string): Promise<Tokens | undefined> {
  // A missing or damaged file only means signing in again.
  return readFile(file, 'utf8')
    .then((text) => tokensSchema.parse(JSON.parse(text)))
    .catch(() => undefined);
}

async function whileLocked<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const retries = { retries: SIGN_IN_MS / RETRY_MS, minTimeout: RETRY_MS, maxTimeout: RETRY_MS };
  // A computer that sleeps during a sign-in loses the lock. By default that throws from a timer, and ends the bridge.
  let isHeld = true;
  const unlock = await lock(file, { realpath: false, retries, onCompromised: () => (isHeld = false) });
  try {
    return await work();
  } finally {
    if (isHeld) await unlock();
  }
}

export function openSavedSignIn(shell: Shell, url: URL, signIn = signInByBrowser): SavedSignIn {
  const name = `${createHash('sha256').update(url.href).digest('hex').slice(0, 32)}.json`;
  const file = join(shell.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'mcpfusion', 'connections', name);
  let inUse: Tokens | undefined;
  let renewing: Promise<void> | undefined;

  async function renew(): Promise<void> {
    const saved = await read(file);
    if (saved && saved.accessToken !== inUse?.accessToken) return void (inUse = saved);
    inUse = await renewTokens(url, saved, (server) => signIn(shell, url, server));
    await writeFile(`${file}.new`, JSON.stringify(inUse), { mode: 0o600 });
    await rename(`${file}.new`, file);
  }

  return {
    token: async () => (inUse ??= await read(file))?.accessToken,
    onUnauthorized: () => (renewing ??= whileLocked(file, renew).finally(() => (renewing = undefined))),
    signOut: () =>
      whileLocked(file, async () => {
        const saved = await read(file);
        if (saved) await revokeTokens(url, saved);
        await rm(file, { force: true });
        return saved !== undefined;
      }),
  };
}
