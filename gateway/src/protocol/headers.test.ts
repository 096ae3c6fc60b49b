import { expect, test } from 'vitest';
import { checkMirroredHeaders } from './headers.ts';

test("a call through tool search needs no header for its tool's parameters, but one that it has must be true", () => {
  const request = { era: 'modern', params: { arguments: { region: 'eu' } } };
  const check = (through, headers) =>
    checkMirroredHeaders({ ...request, through }, headers, [{ header: 'mcp-param-region', path: ['region'] }])?.status;
  expect(check(undefined, {})).toBe(400);
  expect(check('any', {})).toBeUndefined();
  expect(check('any', { 'mcp-param-region': 'eu' })).toBeUndefined();
  expect(check('any', { 'mcp-param-region': 'us' })).toBe(400);
});
