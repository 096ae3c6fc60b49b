import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { isatty } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';
import { Fault } from '../contracts/fault.ts';

/** A command's surroundings. */
export interface Shell {
  cwd: string;
  env: Record<string, string | undefined>;
  print(text: string): void;
  warn(text: string): void;
  /** Asks a question at the terminal. Absent where there is none, as in a script. */
  ask?(question: string, options?: { isHidden: boolean }): Promise<string>;
}

/** Some of what is printed comes from a server or a connector, which must not be able to drive the terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

/** The parser of an option that may be repeated. */
export function collect(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

async function ask(question: string, { isHidden } = { isHidden: false }): Promise<string> {
  // A terminal interface with no output echoes nothing.
  const terminal = createInterface({
    input: process.stdin,
    ...(isHidden ? { terminal: true } : { output: process.stdout }),
  });
  if (isHidden) process.stderr.write(question);
  try {
    return await new Promise((answer, reject) => {
      const cancel = (): void => reject(new Fault('cancelled', '\nCancelled. Nothing was written.'));
      terminal
        .once('close', cancel)
        .question(question)
        .then((text) => answer(text.trim()), cancel);
    });
  } finally {
    terminal.close();
    if (isHidden) process.stderr.write('\n');
  }
}

export function createShell(directory = '.'): Shell {
  const cwd = resolve(directory);
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new Fault('not_found', `There is no directory ${cwd}.`);
  return {
    cwd,
    env: process.env,
    print: (text) => console.log(printable(text)),
    warn: (text) => console.error(`Warning: ${printable(text)}`),
    ...(isatty(0) && { ask }),
  };
}
