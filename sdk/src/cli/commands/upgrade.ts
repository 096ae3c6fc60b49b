import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import type { Command } from 'commander';
import { isSame } from '../../contracts/diff-rules.ts';
import { isRecord } from '../../contracts/is-record.ts';
import { Fault } from '../../contracts/fault.ts';
import { SDK_ROOT } from '../../installation.ts';
import { ignoreInGit, readText, replaceFile } from '../files.ts';
import { describeVendored, type Package } from '../package-lock.ts';
import { RC_FILE } from '../rc-file.ts';
import type { Shell } from '../shell.ts';
import { VENDORED_DEPENDENCIES, vendoredFiles } from '../vendor.ts';

export function define(command: Command, shell: Shell): void {
  command.action(() => upgrade(shell));
}

/** Puts this CLI's SDK into the project, in place of an older copy or of the registry's packages of the same names. */
function upgrade(shell: Shell): void {
  const at = (file: string): string => join(shell.cwd, file);
  if (!existsSync(at('package.json')))
    throw new Fault('not_found', `There is no package.json in ${shell.cwd}. Run this in the project.`);
  if (SDK_ROOT.startsWith(join(realpathSync(shell.cwd), 'node_modules') + sep)) {
    throw new Fault(
      'bad_request',
      'This is the project\'s own copy of the CLI. Run "mcpfusion upgrade" of the Fusegate that you want to move to.',
    );
  }

  // Everything is read before anything is written, so that a damaged file leaves the project as it was.
  const tarballs = vendoredFiles();
  const files = new Map(
    [...tarballs].filter(([file, data]) => !existsSync(at(file)) || !readFileSync(at(file)).equals(data)),
  );
  const edit = (file: string, change: (json: Package) => void): void => {
    const text = editJson(at(file), change);
    if (text !== undefined) files.set(file, Buffer.from(text));
  };
  edit('package.json', dependOnVendored);
  if (existsSync(at('package-lock.json'))) {
    edit('package-lock.json', ({ packages }) => {
      if (!isRecord(packages) || !isRecord(packages[''])) {
        throw new Fault('bad_setting', 'package-lock.json is from before npm 7. Run "npm install" to renew it.');
      }
      dependOnVendored(packages['']);
      Object.assign(packages, describeVendored(tarballs));
    });
  }

  for (const file of [RC_FILE, '.env']) ignoreInGit(shell.cwd, file);
  for (const [file, data] of files) replaceFile(at(file), data);
  shell.print(
    files.size === 0
      ? 'The project already has this SDK.'
      : `Updated ${[...files.keys()].join(', ')}.\nRun "npm install", then "mcpfusion lock", and commit the changes.`,
  );
}

function dependOnVendored(manifest: Package): void {
  manifest.dependencies = { ...manifest.dependencies, ...VENDORED_DEPENDENCIES };
  for (const name of Object.keys(VENDORED_DEPENDENCIES)) delete manifest.devDependencies?.[name];
}

/** The file's new text, with its indentation and line ends kept. Nothing when the change leaves it the same. */
function editJson(path: string, change: (json: Package) => void): string | undefined {
  const text = readText(path);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new Fault('bad_setting', `${path} is not valid JSON. Correct it first.`, { cause: error });
  }
  if (!isRecord(json)) throw new Fault('bad_setting', `${path} must hold a JSON object.`);
  change(json);
  if (isSame(json, JSON.parse(text))) return undefined;
  const edited = `${JSON.stringify(json, null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`;
  return text.includes('\r\n') ? edited.replaceAll('\n', '\r\n') : edited;
}
