// Replaces a project's generated files. Each opens with a digest of its text, by which a file that the author wrote or
// changed is told from one that may be overwritten.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { Fault } from '../contracts/fault.ts';

export const GENERATED = 'src/generated';

const STAMP = '// Written by "mcpfusion generate". Change the contract or mcpfusion.generate.json, not this file. ';

export function stamp(text: string): string {
  return `${STAMP}[${createHash('sha256').update(text).digest('hex').slice(0, 12)}]\n${text}`;
}

export function pathFrom(project: string, path: string): string {
  return relative(project, path).replaceAll(sep, '/');
}

/** By path from the project. Git and editors may have changed the line endings, or added a BOM. */
function readExisting(project: string): Map<string, string> {
  const folder = join(project, GENERATED);
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const paths = entries.filter((entry) => !entry.isDirectory()).map((entry) => join(entry.parentPath, entry.name));
  const read = (path: string): string => new TextDecoder().decode(readFileSync(path)).replaceAll('\r\n', '\n');
  return new Map(paths.map((path) => [pathFrom(project, path), read(path)]));
}

/** Changes nothing if that would lose the author's work. Gives one line for each file that it changed. */
export function refresh(project: string, files: Map<string, string>, force: boolean): string[] {
  const existing = readExisting(project);
  const replaced = [...existing].filter(([path, text]) => files.has(path) || text.includes(STAMP));
  const edited = replaced.filter(([, text]) => text !== stamp(text.slice(text.indexOf('\n') + 1)));
  if (edited.length > 0 && !force) {
    throw new Fault(
      'conflict',
      `Nothing was changed, because these files were edited by hand:\n${edited.map(([path]) => `  ${path}\n`).join('')}` +
        `Move your changes out of ${GENERATED}/, then run this again with --force.`,
    );
  }

  const changes: string[] = [];
  for (const [path, text] of files) {
    if (existing.get(path) === text) continue;
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), text);
    changes.push(`${existing.has(path) ? 'changed' : 'added  '} ${path}`);
  }
  for (const [path] of replaced.filter(([candidate]) => !files.has(candidate))) {
    rmSync(join(project, path));
    changes.push(`removed ${path}`);
  }
  return changes;
}
