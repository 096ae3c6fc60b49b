import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Fault } from '../contracts/fault.ts';
import type { Plan, Settings } from './plan.ts';

const MAX_BYTES = { openapi: 32 * 1024 * 1024, prisma: 1024 * 1024 };

/** PowerShell's `>` writes UTF-16, with a mark that says so. */
function decode(name: string, bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw new Fault('bad_request', `${name} is not valid ${encoding.toUpperCase()}. Save it as UTF-8.`);
  }
}

/** The names and texts of a contract's files. A Prisma schema may be a folder of them. */
export function readContract(path: string, vector: Settings['vector']): [string, string][] {
  const stats = statSync(path, { throwIfNoEntry: false });
  const folder = vector === 'prisma' && stats?.isDirectory();
  if (!folder && !stats?.isFile()) {
    throw new Fault('not_found', `There is no file at ${path}. Name the contract, on this machine, with --from.`);
  }
  const inside = folder ? readdirSync(path, { recursive: true, encoding: 'utf8' }).sort() : [];
  const paths = folder ? inside.filter((name) => name.endsWith('.prisma')).map((name) => join(path, name)) : [path];
  if (paths.reduce((bytes, file) => bytes + statSync(file).size, 0) > MAX_BYTES[vector]) {
    throw new Fault('too_large', `${path} is larger than ${MAX_BYTES[vector] / 1024 / 1024} MB.`);
  }
  return paths.map((file) => [basename(file), decode(file, readFileSync(file))]);
}

/** Each parser is loaded only when it is needed. */
export async function planContract(files: [string, string][], settings: Settings): Promise<Plan> {
  const [option, values] = settings.vector === 'prisma' ? ['--tag', settings.tags] : ['--shared', settings.shared];
  if (values.length > 0) throw new Fault('bad_request', `${option} does not apply to --vector ${settings.vector}.`);
  const plan =
    settings.vector === 'prisma'
      ? (await import('./prisma/plan-prisma.ts')).planPrisma(files, settings)
      : (await import('./openapi/plan-openapi.ts')).planOpenApi(files[0]?.[1] ?? '', settings);
  if (plan.tools.length > 0) return plan;
  const reasons = plan.skipped.slice(0, 20).map(({ what, reason }) => `\n  ${what}: ${reason}`);
  throw new Fault('bad_request', `The contract has nothing that a tool can be made of.${reasons.join('')}`);
}
