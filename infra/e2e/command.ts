import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { REPOSITORY, type CliResult } from './cli.ts';

/** Runs the `fusegate` that is built in `root` to its end, with exactly these settings. */
export function runFusegate(args: string[], settings: Record<string, string>, root = REPOSITORY): Promise<CliResult> {
  const command = [join(root, 'dist/server/main.mjs'), ...args];
  const env = { PATH: process.env.PATH, ...settings };
  return new Promise((resolve) => {
    const child = execFile(process.execPath, command, { env }, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
  });
}
