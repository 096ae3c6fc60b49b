// The project's settings file. It can hold a deploy token, so only its owner may read it, git ignores it, and no
// message quotes its text.
import { join } from 'node:path';
import * as z from 'zod';
import { Fault } from '../contracts/fault.ts';
import { ignoreInGit, readText, replaceFile, toJsonText } from './files.ts';

export const RC_FILE = '.MCPFusionrc';

const rcSchema = z.looseObject({
  remote: z.string().optional(),
  serverId: z.string().optional(),
  token: z.string().optional(),
});

export type Rc = z.infer<typeof rcSchema>;

export function readRc(directory: string): Rc {
  const path = join(directory, RC_FILE);
  const broken = (problem: string): Fault => new Fault('bad_setting', `${path} ${problem}. Correct it or delete it.`);
  let json: unknown;
  try {
    json = JSON.parse(readText(path).trim() || '{}');
  } catch (error) {
    throw error instanceof SyntaxError ? broken('is not valid JSON') : error;
  }
  const { data, error } = rcSchema.safeParse(json);
  if (data) return data;
  const key = error.issues[0]?.path[0];
  throw broken(key ? `needs a string for "${String(key)}"` : 'must hold a JSON object');
}

/** Merges `changes` into the file. A key set to `undefined` is removed. */
export function updateRc(directory: string, changes: Rc): void {
  const text = toJsonText({ ...readRc(directory), ...changes });
  ignoreInGit(directory, RC_FILE);
  replaceFile(join(directory, RC_FILE), text, 0o600);
}
