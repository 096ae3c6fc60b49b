import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Option, type Command } from 'commander';
import { Fault } from '../../contracts/fault.ts';
import { replaceFile, toJsonText } from '../files.ts';
import { addContractOptions } from '../contract-options.ts';
import type { GenerateOptions } from '../generate.ts';
import { createPackageLock, describeVendored, readKnownPackages, type Package } from '../package-lock.ts';
import type { Shell } from '../shell.ts';
import { readTemplate } from '../templates.ts';
import { VENDORED_DEPENDENCIES, vendoredFiles } from '../vendor.ts';

/** Safe as a directory, as a package name, and inside the templates' strings. */
const PROJECT_NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;
const VECTORS = ['vanilla', 'openapi', 'prisma'] as const;
const CONTRACTS = { openapi: 'OpenAPI document', prisma: 'Prisma schema' };

interface CreateOptions extends GenerateOptions {
  vector?: (typeof VECTORS)[number];
  yes?: boolean;
}

type Files = Map<string, string | Uint8Array>;

export function define(command: Command, shell: Shell): void {
  command
    .argument('[name]', 'the directory to make')
    .addOption(new Option('--vector <vector>', 'what to start from (default: vanilla)').choices(VECTORS))
    .option('-y, --yes', 'ask nothing, and take the defaults')
    .action((name, options) => create(shell, name, options));
  addContractOptions(command);
}

/** Writes a new project that deploys as it is, with nothing installed. */
async function create(shell: Shell, givenName: string | undefined, options: CreateOptions): Promise<void> {
  const ask = async (question: string): Promise<string | undefined> =>
    (!options.yes && (await shell.ask?.(question))) || undefined;

  const name = givenName ?? (await ask('Name of the project: '));
  if (name === undefined) throw new Fault('bad_request', 'Name the project: "mcpfusion create NAME".');
  if (!PROJECT_NAME.test(name)) {
    throw new Fault(
      'bad_request',
      'A name starts with a letter or digit, then has up to 99 of those, ".", "_" or "-".',
    );
  }
  const directory = join(shell.cwd, name);
  if (existsSync(directory) && readdirSync(directory).length > 0) {
    throw new Fault('conflict', `${directory} already exists and is not empty. Choose another name.`);
  }

  const { from, tag, shared, tenantField } = options;
  const hasContractOptions = [from, tag, shared, tenantField].some((value) => value !== undefined);
  const answer = options.vector ?? (await ask(`Start from ${VECTORS.join(', ')}? [vanilla] `)) ?? 'vanilla';
  const vector = VECTORS.find((known) => known === answer.toLowerCase());
  if (!vector) throw new Fault('bad_request', `The vector is one of ${VECTORS.join(', ')}.`);
  if (vector === 'vanilla' && hasContractOptions) {
    throw new Fault('bad_request', 'To generate from a contract, add --vector openapi or --vector prisma.');
  }

  const files: Files = new Map([...readTemplate('vanilla', name), ...packageFiles(name)]);
  if (vector !== 'vanilla') {
    const contract = from ?? (await ask(`Path of the ${CONTRACTS[vector]}, or nothing for a sample: `));
    const { scaffold } = await import('../generate.ts');
    for (const path of files.keys()) if (/^(src|tests)\//.test(path)) files.delete(path);
    for (const [path, text] of await scaffold(shell, { name, vector }, { ...options, from: contract }))
      files.set(path, text);
  }
  for (const [path, data] of files) replaceFile(join(directory, path), data);

  shell.print(`Created ${name}. Next:

  cd ${name}
  npm ci
  npm test
  npx --no-install mcpfusion remote URL --server-id ID --token DEPLOY_TOKEN
  npx --no-install mcpfusion deploy`);
}

function packageFiles(name: string): Files {
  const tarballs = vendoredFiles();
  const known = readKnownPackages();
  const tools = ['@types/node', 'typescript'].map((tool) => [tool, known[`node_modules/${tool}`]?.version]);
  const manifest: Package = {
    name: name.toLowerCase(),
    version: '0.1.0',
    private: true,
    type: 'module',
    engines: { node: '>=20.19' },
    scripts: {
      dev: 'mcpfusion dev',
      test: 'mcpfusion test',
      typecheck: 'tsc',
      lock: 'mcpfusion lock',
      deploy: 'mcpfusion deploy',
    },
    dependencies: VENDORED_DEPENDENCIES,
    devDependencies: Object.fromEntries(tools),
    allowScripts: { esbuild: false },
  };
  return new Map<string, string | Uint8Array>([
    ...tarballs,
    ['package.json', toJsonText(manifest)],
    ['package-lock.json', toJsonText(createPackageLock(manifest, { ...known, ...describeVendored(tarballs) }))],
  ]);
}
