// The project's settings file. It can hold a deploy token, so only its owner may read it, git ignores it, and no
// message quotes its text.
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Fault } from '../contracts/fault.ts';

export const RC_FILE = '.MCPFusionrc';

const rcSchema = z.looseObject({
  remote: z.string().optional(),
  serverId: z.string().optional(),
  token: z.string().optional(),
});

export type Rc = z.infer<typeof rcSchema>;

/** A file's text without its byte order mark. A missing file is empty. */
export function readText(path: string): string {
  return existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : '';
}

export function readRc(directory: string): Rc {
  const path = join(directory, RC_FILE);
  const broken = (problem: string): Fault => new Fault('bad_setting', `${path} ${problem}. Correct it or delete it.`);
  let json: unknown;
  try {
    json = JSON.parse(readText(path).trim() || '{}');
  } catch (error) {
    throw error instanceof SyntaxError ? broken('is not valid JSON in UTF-8') : error;
  }
  const { data, error } = rcSchema.safeParse(json);
  if (data) return data;
  const key = error.issues[0]?.path[0];
  throw broken(key ? `needs a string for "${String(key)}"` : 'must hold a JSON object');
}

/** Merges `changes` into the file. A key set to `undefined` is removed. */
export function updateRc(directory: string, changes: Rc): void {
  const text = `${JSON.stringify({ ...readRc(directory), ...changes }, null, 2)}\n`;
  ignoreInGit(directory);
  // Written beside it and renamed, so that the token is never in a file with a wider mode, nor the file half written.
  const draft = join(directory, `${RC_FILE}.${randomUUID()}`);
  writeFileSync(draft, text, { mode: 0o600, flag: 'wx' });
  renameSync(draft, join(directory, RC_FILE));
}

function ignoreInGit(directory: string): void {
  const path = join(directory, '.gitignore');
  const text = readText(path);
  if (text.split(/\r?\n/).some((line) => line === RC_FILE || line === `/${RC_FILE}`)) return;
  appendFileSync(path, `${text === '' || text.endsWith('\n') ? '' : '\n'}${RC_FILE}\n`);
}
