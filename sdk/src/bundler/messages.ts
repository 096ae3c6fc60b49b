// Turns esbuild's messages into ones that say what to change.
import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Message } from 'esbuild';
import { Fault } from '../contracts/fault.ts';
import { DISCOVERY_ADVICE } from './platform-limits.ts';

export function locate({ location, text }: Message): string {
  return location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text;
}

/** The framework has no such function, which esbuild reports as an error or, on a namespace, as a warning. */
export function isAutoDiscover({ text }: Message): boolean {
  return /import "autoDiscover"/i.test(text);
}

function explain(message: Message): string {
  const { text } = message;
  if (isAutoDiscover(message)) return locate({ ...message, text: `"autoDiscover" ${DISCOVERY_ADVICE}` });
  if (text.startsWith('Top-level await'))
    return `${locate(message)}\n    Move it into an async function, and call that.`;
  if (/^Could not resolve "[^./]/.test(text))
    return `${locate(message)}\n    Install this package in the project, or remove the import.`;
  return locate(message);
}

/** In another encoding, a file's accented letters would be silently garbled. */
export function requireUtf8(root: string, files: string[]): void {
  for (const file of files.filter((name) => !name.includes('node_modules/') && existsSync(resolve(root, name)))) {
    const bytes = readFileSync(resolve(root, file));
    if (!isUtf8(bytes)) throw new Fault('bundle_rejected', `${file} is not UTF-8. Save it again as UTF-8.`);
  }
}

export function buildFault(errors: Message[]): Fault {
  return new Fault(
    'bundle_rejected',
    `The connector does not build:${errors.map((error) => `\n  ${explain(error)}`).join('')}`,
  );
}

/** For the `catch` of a build in `root`. */
export function explainFailure(root: string): (error: Error & { errors?: Message[] }) => never {
  return (error) => {
    if (!error.errors) throw error;
    requireUtf8(
      root,
      error.errors.flatMap(({ location }) => location?.file ?? []),
    );
    throw buildFault(error.errors);
  };
}
