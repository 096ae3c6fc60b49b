import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { REPOSITORY } from './cli.ts';
import { bodyOf } from './http.ts';
import { addPerson, createVisitor } from './people.ts';
import { startStack, TEST_STORES } from './stack.ts';

function reset(env: Record<string, string>, ...args: string[]) {
  const main = join(REPOSITORY, 'dist/server/main.mjs');
  return promisify(execFile)(process.execPath, [main, 'admin', 'reset', ...args], { env });
}

test(
  '"admin reset" gives back a lost account, and ends whatever was signed in to it',
  { timeout: 120_000 },
  async () => {
    await using stack = await startStack();
    const lost = await addPerson(stack, await stack.createTenant());
    bodyOf(await stack.api('PATCH', `/people/${lost.id}`, { operator: true }));
    if (!TEST_STORES) await stack.node.stop();
    const { stdout } = await reset(stack.env);
    if (!TEST_STORES) await stack.restart();

    expect((await lost.api('GET', '/me')).status).toBe(401);
    expect((await lost.signIn(lost.email)).status).toBe(403);
    const visitor = createVisitor(stack);
    await visitor.submit(/http\S+/.exec(stdout)[0], { password: 'a wholly new password' });
    await visitor.signIn(lost.email, 'a wholly new password');
    expect((await visitor.api('GET', '/audit/logs/00000000-0000-0000-0000-000000000000/export')).text).toContain(
      '"type":"person.recovered"',
    );
  },
);

test('"admin reset --token" replaces the generated operator token', { timeout: 120_000 }, async () => {
  await using stack = await startStack({ stores: null, env: { FUSEGATE_ADMIN_TOKEN: '' } });
  const tokenIn = (text: string) => /fg_operator_\w+/.exec(text)[0];
  const old = tokenIn(stack.node.output());
  await expect(reset(stack.env, '--token')).rejects.toThrow('Stop it');
  await stack.node.stop();
  const fresh = tokenIn((await reset(stack.env, '--token')).stdout);
  await stack.restart();
  const statusOf = async (token: string) => (await stack.api('GET', '/people', undefined, { token })).status;
  expect([await statusOf(old), await statusOf(fresh)]).toEqual([401, 200]);
  await expect(reset({ ...stack.env, FUSEGATE_DATA_DIR: join(stack.env.FUSEGATE_DATA_DIR, 'typo') })).rejects.toThrow(
    'There is no',
  );
});
