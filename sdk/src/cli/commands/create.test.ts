import { existsSync, readdirSync } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { define } from './create.ts';

/** Runs `create` at a terminal where these answers are typed, and gives the questions. */
async function create(cwd, args, answers) {
  const questions = [];
  const command = new Command();
  define(command, {
    cwd,
    env: {},
    print() {},
    warn() {},
    ask: async (question) => answers[questions.push(question) - 1],
  });
  await command.parseAsync(args, { from: 'user' });
  return questions;
}

test('it asks only for what is missing, and for nothing with --yes', async () => {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-create-'));
  expect(await create(folder.path, [], ['shop', 'OpenAPI', ''])).toEqual([
    expect.stringContaining('Name'),
    expect.stringContaining('Start from'),
    expect.stringContaining('OpenAPI document'),
  ]);
  expect(existsSync(join(folder.path, 'shop/src/generated'))).toBe(true);
  expect(existsSync(join(folder.path, 'shop/tests/tasks.test.ts'))).toBe(false);

  expect(await create(folder.path, ['plain'], [''])).toHaveLength(1);
  expect(existsSync(join(folder.path, 'plain/tests/tasks.test.ts'))).toBe(true);
  expect(await create(folder.path, ['quiet', '--vector', 'openapi', '--yes'], [])).toEqual([]);
});

test('a wrong answer, or a contract that cannot be used, leaves nothing behind', async () => {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-create-'));
  await expect(create(folder.path, ['a'], ['graphql'])).rejects.toThrow('one of vanilla, openapi, prisma');
  await expect(create(folder.path, ['a', '--from', 'api.yaml', '--yes'], [])).rejects.toThrow('add --vector openapi');
  await expect(create(folder.path, ['a', '--vector', 'openapi'], ['missing.yaml'])).rejects.toThrow('missing.yaml');
  expect(readdirSync(folder.path)).toEqual([]);
});
