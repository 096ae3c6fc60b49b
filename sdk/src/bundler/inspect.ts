// Boots a bundle on the author's machine to learn its manifest. The process that runs it has an empty environment, no
// access to files, a memory cap and a deadline. That contains mistakes; it is not the platform's sandbox, and the
// platform never trusts what is found here.
import { spawn } from 'node:child_process';
import { tmpdir } from 'node:os';
import * as z from 'zod';
import { HOST_GLOBAL } from '../contracts/connector.ts';
import { Fault } from '../contracts/fault.ts';
import { manifestSchema, type Manifest } from '../contracts/manifest.ts';
import { createPositionMapper } from '../contracts/source-map.ts';
import type { Bundle } from './bundle.ts';
import { bootProcess, type BootMessage, type BootRequest } from './inspect-process.ts';

const BOOT_DEADLINE_MS = 10_000;
const MAX_ISSUES_SHOWN = 5;
/** Node.js 20 has the permission model under its earlier name. */
const PERMISSION_FLAG = process.allowedNodeEnvironmentFlags.has('--permission')
  ? '--permission'
  : '--experimental-permission';

interface InspectOptions {
  signal?: AbortSignal;
  deadlineMs?: number;
}

/** Throws a {@link Fault} that names the author's file and line when the bundle does not start. */
export async function inspectBundle(bundle: Bundle, options: InspectOptions = {}): Promise<Manifest> {
  const { data, error } = manifestSchema.safeParse(JSON.parse(await boot(bundle, options)));
  if (data) return data;
  const issues = z.prettifyError({ issues: error.issues.slice(0, MAX_ISSUES_SHOWN) });
  throw new Fault('bundle_rejected', `The connector's manifest is not valid:\n${issues}`);
}

async function boot(
  { script, sourceMap }: Bundle,
  { signal, deadlineMs = BOOT_DEADLINE_MS }: InspectOptions,
): Promise<string> {
  const child = spawn(
    process.execPath,
    [PERMISSION_FLAG, '--max-old-space-size=256', '--eval', `(${String(bootProcess)})()`],
    {
      cwd: tmpdir(),
      env: {},
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      signal,
    },
  );
  let deadline: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      const lines: string[] = [];
      const fail = (reason: string): void => {
        const message = lines.length === 0 ? reason : `${reason}\nIts console output:\n${lines.join('\n')}`;
        reject(new Fault('bundle_rejected', createPositionMapper(sourceMap)(message)));
      };
      deadline = setTimeout(
        fail,
        deadlineMs,
        `The connector did not call startServer() within ${deadlineMs / 1000} s.`,
      );
      child
        .on('error', reject)
        .on('close', (code) =>
          fail(
            code === 0
              ? 'The connector never called startServer(). Call it in the entry file.'
              : 'The connector ran out of memory while it started.',
          ),
        );
      child.on('message', (message: BootMessage) => {
        if ('line' in message) lines.push(message.line);
        else if ('failure' in message) fail(`The connector failed to start: ${message.failure}`);
        else resolve(message.manifestJson ?? 'null');
      });
      child.send({ script, hostGlobal: HOST_GLOBAL } satisfies BootRequest);
    });
  } finally {
    clearTimeout(deadline);
    child.kill('SIGKILL');
  }
}
