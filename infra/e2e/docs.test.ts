// Every ```ts block of the documentation must type-check and run, against the SDK as a project has it installed.
// A block whose first line names a file, such as `// src/tools.ts`, replaces that file in its page's starter project.
import { execFile } from 'node:child_process';
import { cpSync, globSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createProject, install, REPOSITORY, typeCheck, type Project } from './cli.ts';

const BLOCK = /^( *)```(?:ts|typescript)\b.*\n([^]*?)^\1```/gm;
const FILE_NAME = /^\s*\/\/ ((?:src|tests)\/[\w./-]+\.ts)\n/;

const LOOPBACK_ONLY = `const real = fetch;
globalThis.fetch = (input, init) =>
  new URL(input.url ?? input).hostname === '127.0.0.1' ? real(input, init) : Promise.reject(new Error('An example may not use the network.'));`;

const blocks = globSync(['README.md', 'docs/*.md'], { cwd: REPOSITORY }).flatMap((page) => {
  const text = readFileSync(join(REPOSITORY, page), 'utf8');
  return [...text.matchAll(BLOCK)].map(({ 2: code, index }) => {
    const line = text.slice(0, index).split('\n').length;
    const name = FILE_NAME.exec(code)?.[1];
    // Padded, so that a message gives the line in the page.
    return { page, line, name, file: `${page}/${name ?? `block-${line}.ts`}`, code: '\n'.repeat(line) + code };
  });
});
const pagesWithProject = [...new Set(blocks.filter(({ name }) => name?.startsWith('src/')).map(({ page }) => page))];

let project: Project;
beforeAll(async () => {
  project = await createProject();
  await install(project);
  // For packages that an author would add, such as the MCP clients.
  symlinkSync(join(REPOSITORY, 'node_modules'), join(project.path, '../node_modules'));
  for (const page of new Set(blocks.map((block) => block.page))) {
    cpSync(join(project.path, 'src'), join(project.path, page, 'src'), { recursive: true });
  }
  const { compilerOptions } = JSON.parse(await project.read('tsconfig.json'));
  await project.write({
    ...Object.fromEntries(blocks.map(({ file, code }) => [file, code])),
    'loopback-only.js': LOOPBACK_ONLY,
    'tsconfig.json': JSON.stringify({
      compilerOptions: { ...compilerOptions, moduleDetection: 'force' },
      files: blocks.map(({ file }) => file),
    }),
  });
});
afterAll(() => project[Symbol.asyncDispose]());

test('there are examples, and none hides another by naming the same file', () => {
  const files = blocks.map(({ file }) => file);
  expect(files).toContain('docs/tutorial.md/src/tools.ts');
  expect(files).toEqual([...new Set(files)]);
});

test('every example type-checks', async () => {
  expect(await typeCheck(project)).toBe('');
});

test.concurrent.each(blocks)('the example at $page:$line runs', async ({ file }) => {
  // An example that starts a server serves an empty standard input, and so ends.
  const options = { cwd: project.path, env: { MCPFUSION_TRANSPORT: 'stdio' }, timeout: 30_000 };
  const running = promisify(execFile)(process.execPath, ['--import', './loopback-only.js', file], options);
  running.child.stdin.end();
  const failure = await running.then(
    () => undefined,
    (error) => `${error.message}\n${error.stdout}`,
  );
  expect(failure).toBeUndefined();
});

test.each(pagesWithProject)('the project of %s bundles and starts', async (page) => {
  expect(await project.run('lock', '--cwd', page)).toMatchObject({ code: 0, stderr: '' });
});
