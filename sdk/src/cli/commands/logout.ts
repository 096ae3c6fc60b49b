import type { Command } from 'commander';
import { addUrlOptions, findUrl, type ApiOptions } from '../api.ts';
import type { Shell } from '../shell.ts';
import { signOut } from '../sign-in.ts';

export function define(command: Command, shell: Shell): void {
  addUrlOptions(command).action(async (options: ApiOptions) => {
    const { url } = findUrl(shell, options);
    shell.print((await signOut(shell, url)) ? `Signed out of ${url}.` : `You were not signed in to ${url}.`);
  });
}
