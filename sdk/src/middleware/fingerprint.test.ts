import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { middlewareName } from './middleware.ts';

/** As a bundle holds it. Only its text is read. */
function nameOf(source: string): string {
  const { code } = transformSync(`use(${source})`, { minify: true, supported: { 'async-await': false } });
  return middlewareName(Object.assign(() => {}, { toString: () => code }));
}

const admin = `(ctx, args, next) => (ctx.user.role === 'admin' ? next() : refuse(...rest))`;

test.each([
  ['another value', admin.replace('admin', 'viewer')],
  ['another field', admin.replace('role', 'name')],
  ['the opposite test', admin.replace('===', '!==')],
  ['no test', '(ctx, args, next) => next()'],
])('an unnamed guard with %s has another name in the lockfile', (_name, other) => {
  expect(nameOf(other)).not.toBe(nameOf(admin));
});

test("a minifier's choice of names does not show", () => {
  expect(nameOf(admin.replace('refuse', '$x1').replace('rest', 'r'))).toBe(nameOf(admin));
});
