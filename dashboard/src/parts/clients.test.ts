import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toSlug, whyUnreachable } from './clients.ts';

test.each(['localhost', 'gateway', '127.0.0.1', '10.1.2.3', '100.64.0.1', '[::1]', '[fd00::1]', 'mcp.corp.internal.'])(
  'a cloud client cannot reach %s',
  (host) => expect(whyUnreachable(`https://${host}:8787/mcp/1`)).toMatch('not on the public internet'),
);

test('a public name needs HTTPS, and nothing else', () => {
  expect(whyUnreachable('http://mcp.example.com/mcp/1')).toBe('it is not HTTPS');
  expect(whyUnreachable('https://mcp.example.com/mcp/1')).toBeUndefined();
});

test("any server's name becomes one plain word of a command", async () => {
  expect(toSlug('Billing (EU); $(id)')).toBe('billing-eu-id');
  const names = fc.oneof(fc.string(), fc.string({ unit: 'binary' }));
  await fc.assert(
    fc.property(names, (name) => /^[a-z\d][a-z\d-]{0,39}$/.test(toSlug(name))),
    { seed: 1 },
  );
});
