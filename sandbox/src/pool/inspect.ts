import type { Log } from '@fusegate/platform';
import { Fault, manifestSchema, type Manifest } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { Limits } from '../limits.ts';
import { memberOf } from '../protocol/member-of.ts';
import { HostedIsolate } from './hosted-isolate.ts';
import type { WorkerProcess } from './worker-process.ts';

const MAX_OUTPUT_CHARS = 4000;
const MAX_ISSUES_SHOWN = 5;
/** Whatever stores or lists a manifest walks it by recursion. */
const MAX_MANIFEST_DEPTH = 100;
/** It is checked on the gateway's thread, in time that grows with these and with the faults that zod describes. */
const MAX_MANIFEST_VALUES = 500_000;
const MAX_MANIFEST_WIDTH = 20_000;
/** In a record, zod describes every fault, whatever it is told. */
const MAX_RECORD_VALUES = 10_000;

function findExcess(root: unknown, maxValues: number): string | undefined {
  let level = [root];
  let count = 0;
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_MANIFEST_DEPTH) return `is nested more than ${MAX_MANIFEST_DEPTH} levels deep.`;
    const next: unknown[] = [];
    for (const value of level) {
      if (typeof value !== 'object' || value === null) continue;
      const members = Array.isArray(value) ? value : Object.values(value);
      if (members.length > MAX_MANIFEST_WIDTH) return `has a list or object of over ${MAX_MANIFEST_WIDTH} members.`;
      if ((count += members.length) > maxValues) return `holds more than ${maxValues} values.`;
      next.push(...members);
    }
    level = next;
  }
  return undefined;
}

/** zod would otherwise describe every bad item of a list, at a thousand times the cost of its text. */
const AT_FIRST_FAULT: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

function parseManifest(json: string): Manifest {
  const refuse = (reason: string): Fault => new Fault('bundle_rejected', `The connector's manifest ${reason}`);
  let claimed: unknown;
  try {
    claimed = JSON.parse(json);
  } catch {
    throw refuse('is not JSON.');
  }
  const excess = findExcess(claimed, MAX_MANIFEST_VALUES);
  if (excess) throw refuse(excess);
  for (const part of ['fsm', 'credentials']) {
    const excessOfPart = findExcess(memberOf(claimed, part), MAX_RECORD_VALUES);
    if (excessOfPart) throw refuse(`part "${part}" ${excessOfPart}`);
  }
  const parsed = manifestSchema.safeParse(claimed, AT_FIRST_FAULT);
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
