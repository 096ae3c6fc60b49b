// A person's sign-in to the admin API, by the device flow (RFC 8628). It is kept as `connect` keeps its own.
import { setTimeout } from 'node:timers/promises';
import * as oauth from 'oauth4webapi';
import { CLIENT, openBrowser, optionsFor, toTokens, type Tokens } from './connect/oauth.ts';
import { openSavedSignIn } from './connect/saved.ts';
import type { Platform } from './platform-client.ts';
import { printable, type Shell } from './shell.ts';

/** The default wait between polls, and what "slow_down" adds to it. */
const POLL_SECONDS = 5;

function apiOf(url: string): URL {
  return new URL(`${url}/api/v1`);
}

async function signInByCode(shell: Shell, api: URL, server: oauth.AuthorizationServer): Promise<Tokens> {
  const options = optionsFor(api);
  const asked = await oauth.deviceAuthorizationRequest(server, CLIENT, oauth.None(), { resource: api.href }, options);
  const device = await oauth.processDeviceAuthorizationResponse(server, CLIENT, asked);
  const page = new URL(device.verification_uri_complete ?? device.verification_uri);
  if (shell.ask) openBrowser(shell, page);
  else console.error(printable(`Sign in with a browser, on any device:\n${page.href}`));
  console.error(printable(`Check that the page shows the code ${device.user_code}.`));

  const endsAtMs = Date.now() + device.expires_in * 1000;
  for (let seconds = device.interval ?? POLL_SECONDS; Date.now() < endsAtMs;) {
    await setTimeout(seconds * 1000);
    try {
      const answer = await oauth.deviceCodeGrantRequest(server, CLIENT, oauth.None(), device.device_code, options);
      return toTokens(server, await oauth.processDeviceCodeResponse(server, CLIENT, answer));
    } catch (error) {
      const code = error instanceof oauth.ResponseBodyError && error.error;
      if (code === 'slow_down') seconds += POLL_SECONDS;
      else if (code !== 'authorization_pending') throw error;
    }
  }
  throw new Error('the code expired');
}

/** Ends any earlier sign-in at this URL, and resolves with the new one's token. */
export async function signIn(shell: Shell, url: string): Promise<string> {
  const saved = openSavedSignIn(shell, apiOf(url), signInByCode);
  await saved.signOut();
  await saved.onUnauthorized();
  return (await saved.token()) ?? '';
}

/** Resolves with whether anyone was signed in. */
export function signOut(shell: Shell, url: string): Promise<boolean> {
  return openSavedSignIn(shell, apiOf(url)).signOut();
}

/** It never prompts, so that a script fails instead of waiting. */
export async function resumeSignIn(shell: Shell, url: string): Promise<Omit<Platform, 'url'> | undefined> {
  const saved = openSavedSignIn(shell, apiOf(url), () =>
    Promise.reject(new Error('your sign-in has ended, so run "mcpfusion login"')),
  );
  const token = await saved.token();
  return token ? { token, renew: () => saved.onUnauthorized().then(() => saved.token()) } : undefined;
}
