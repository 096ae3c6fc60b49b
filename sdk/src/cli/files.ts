import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Fault } from '../contracts/fault.ts';

/** A file's text without its byte order mark. A missing file is empty. */
export function readText(path: string): string {
  if (!existsSync(path)) return '';
  const bytes = readFileSync(path);
  // UTF-16 without a mark can pass for UTF-8, but for its zero bytes.
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new Fault('bad_setting', `${path} is not UTF-8. Save it again as UTF-8.`);
  return new TextDecoder().decode(bytes);
}

/** Written beside its place and renamed, so that a file is never half written, nor for a moment under a wider mode. */
export function replaceFile(path: string, data: string | Uint8Array, mode?: number): void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${randomUUID()}`;
  writeFileSync(draft, data, { mode, flag: 'wx' });
  renameSync(draft, path);
}

export function ignoreInGit(directory: string, file: string): void {
  const path = join(directory, '.gitignore');
  const text = readText(path);
  if (text.split(/\r?\n/).some((line) => line === file || line === `/${file}`)) return;
  appendFileSync(path, `${text === '' || text.endsWith('\n') ? '' : '\n'}${file}\n`);
}

export function toJsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
