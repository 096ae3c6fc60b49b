import type { Command } from 'commander';
import * as z from 'zod';
import { addUrlOptions, findUrl, type ApiOptions } from '../api.ts';
import { readReply, send, warnIfInsecure } from '../platform-client.ts';
import { findRemote } from '../settings.ts';
import { readRc } from '../rc-file.ts';
import type { Shell } from '../shell.ts';
import { signIn } from '../sign-in.ts';

export function define(command: Command, shell: Shell): void {
  addUrlOptions(command).action(async (options: ApiOptions) => {
    const { url } = findUrl(shell, options);
    if (!options.allowInsecure) warnIfInsecure(shell, url);
    const platform = { url, token: await signIn(shell, url) };
    const { email } = await readReply(platform, await send(platform, '/api/v1/me'), z.object({ email: z.string() }));
    shell.print(`Signed in to ${url} as ${email}.`);
    if (url !== (shell.env.MCPFUSION_URL ?? findRemote(readRc(shell.cwd)))) {
      shell.print(`To use it without --url, set MCPFUSION_URL, or run "mcpfusion remote ${url}" in a project.`);
    }
  });
}
