// What the commands about deployments share.
import * as z from 'zod';
import type { Api, ApiOptions } from './api.ts';
import { EXIT_HELD, report } from './output.ts';
import type { Shell } from './shell.ts';

export const deploymentSchema = z.looseObject({
  id: z.string(),
  hash: z.string(),
  status: z.string(),
  author: z.looseObject({ name: z.string() }).nullable(),
  commit: z.string().nullable(),
  baseId: z.string().nullable(),
  createdAt: z.string(),
});

/** Asks for a rollback or a promotion, and says what came of it. */
export async function release(
  shell: Shell,
  api: Api,
  { path, body, options }: { path: string; body: object; options: ApiOptions },
): Promise<void> {
  const deployment = await api.request(path, deploymentSchema.extend({ warnings: z.array(z.string()) }), { body });
  const { id, hash, status, warnings } = deployment;
  if (status === 'held') process.exitCode = EXIT_HELD;
  for (const warning of warnings) shell.warn(warning);
  const state = status === 'held' ? 'is held until someone else approves it' : 'is serving';
  report(shell, options, deployment, `Deployment ${id} (sha256 ${hash.slice(0, 12)}) ${state}.`);
}
