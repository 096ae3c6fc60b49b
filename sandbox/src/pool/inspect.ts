import type { Log } from '@fusegate/platform';
import { Fault, manifestSchema, type Manifest } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Limits } from '../limits.ts';
import { HostedIsolate } from './hosted-isolate.ts';
import type { WorkerProcess } from './worker-process.ts';

const MAX_OUTPUT_CHARS = 4000;
const MAX_ISSUES_SHOWN = 5;
/** Whatever stores or lists a manifest walks it by recursion. */
const MAX_MANIFEST_DEPTH = 100;

function isTooDeep(root: unknown): boolean {
  let level = [root];
  for (let depth = 0; depth <= MAX_MANIFEST_DEPTH && level.length > 0; depth++) {
    level = level.flatMap((value) => (typeof value === 'object' && value !== null ? Object.values(value) : []));
  }
  return level.length > 0;
}

function parseManifest(json: string): Manifest {
  const refuse = (reason: string): Fault => new Fault('bundle_rejected', `The connector's manifest ${reason}`);
  let claimed: unknown;
  try {
    claimed = JSON.parse(json);
  } catch {
    throw refuse('is not JSON.');
  }
  if (isTooDeep(claimed)) throw refuse(`is nested more than ${MAX_MANIFEST_DEPTH} levels deep.`);
  // zod would describe every bad tool before it looked at their number.
  if (
    z.object({ tools: z.custom((tools) => Array.isArray(tools) && tools.length > 5000) }).safeParse(claimed).success
  ) {
    throw refuse('has more than 5000 tools.');
  }
  const parsed = manifestSchema.safeParse(claimed);
  if (parsed.success) return parsed.data;
  const issues = z.prettifyError({ issues: parsed.error.issues.slice(0, MAX_ISSUES_SHOWN) });
  throw refuse(`is not valid:\n${issues.slice(0, MAX_OUTPUT_CHARS)}`);
}

/** Boots a bundle, with no secrets and no network, in a worker that serves nobody. */
export async function inspectBundle(
  worker: WorkerProcess,
  script: string,
  { limits, log }: { limits: Limits; log: Log },
): Promise<Manifest> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  let output = '';
  const isolate = new HostedIsolate({
    config: { secrets: {}, reportsManifest: true },
    limits,
    log,
    onOutput({ text }) {
      output = `${output}\n${text}`.slice(-MAX_OUTPUT_CHARS);
    },
    onRegistered: resolve,
    onClosed(fault, details) {
      const reason = details === undefined ? fault.message : `The connector failed to start: ${details}`;
      const message = output === '' ? reason : `${reason}\nIts console output:\n${output.trimStart()}`;
      reject(fault.code === 'unavailable' ? fault : new Fault('bundle_rejected', message));
    },
  });
  try {
    isolate.boot(worker, { image: undefined, script });
    return parseManifest(await promise);
  } finally {
    isolate.retire();
  }
}
