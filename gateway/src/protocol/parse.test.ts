import { classifyInboundRequest } from '@modelcontextprotocol/server';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkMirroredHeaders, findMirroredParameters } from './headers.ts';
import { MAX_REQUEST_LEVELS, MODERN_VERSION, parseRequest } from './parse.ts';

const VERSION = 'io.modelcontextprotocol/protocolVersion';
const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';
const _meta = { [VERSION]: MODERN_VERSION, [CAPABILITIES]: {} };
const modern = { 'mcp-protocol-version': MODERN_VERSION, 'mcp-method': 'tools/call', 'mcp-name': 'a' };
const parse = (params, headers = {}) =>
  parseRequest(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }), headers);

test('whatever it takes for a request, the SDK takes for one of the same era', async () => {
  const often = (...good) =>
    fc.oneof({ arbitrary: fc.constantFrom(...good), weight: 6 }, fc.constantFrom(undefined, null, 1.5, [], 'x'));
  const version = often(MODERN_VERSION, '2025-06-18', '2099-01-01', undefined);
  const meta = fc.oneof(often(undefined), fc.record({ [VERSION]: version, [CAPABILITIES]: often({}) }));
  const params = fc.oneof(often(undefined), fc.record({ name: often('a'), _meta: meta }));
  const body = fc.record({
    jsonrpc: often('2.0'),
    id: often(1, 'a'),
    method: often('tools/call', 'initialize'),
    params,
  });
  const eras = new Set();
  await fc.assert(
    fc.property(body, fc.constantFrom(MODERN_VERSION, '2025-06-18', undefined), (message, header) => {
      const text = JSON.stringify(message);
      const parsed = parseRequest(text, {
        ...modern,
        'mcp-protocol-version': header,
        'mcp-method': String(message.method),
      });
      if (parsed.kind !== 'request') return true;
      eras.add(parsed.era);
      return (
        classifyInboundRequest({ httpMethod: 'POST', protocolVersionHeader: header, body: JSON.parse(text) }).kind ===
        parsed.era
      );
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(eras.size).toBe(2);
});

test('any JSON gets a verdict', async () => {
  await fc.assert(
    fc.property(fc.json(), (text) => {
      expect(parseRequest(text, {}).kind).toBe('malformed');
    }),
    { seed: 1 },
  );
});

test.each(Object.keys(modern))('the %s header must be there and be true', (name) => {
  expect(parse({ name: 'a', _meta }, modern).kind).toBe('request');
  expect(parse({ name: 'a', _meta }, { ...modern, [name]: undefined }).failure.code).toBe(-32020);
  expect(parse({ name: 'a', _meta }, { ...modern, [name]: 'b' }).failure.code).toBe(-32020);
});

test('a 2025 request needs no routing header, but cannot send a false one', () => {
  expect(parse({ name: 'a' }).kind).toBe('request');
  expect(parse({ name: 'a' }, { 'mcp-name': 'b' }).failure.code).toBe(-32020);
});

test('nesting is refused just past the limit', () => {
  const nested = (levels) => JSON.parse('['.repeat(levels) + ']'.repeat(levels));
  expect(parse({ a: nested(MAX_REQUEST_LEVELS - 2) }).kind).toBe('request');
  expect(parse({ a: nested(MAX_REQUEST_LEVELS - 1) }).failure.message).toContain('nests deeper');
});

test.each([
  ['west', 'west', true],
  ['世界', `=?base64?${Buffer.from('世界').toString('base64')}?=`, true],
  [42, '42.0', true],
  [false, 'false', true],
  [null, undefined, true],
  ['west', 'east', false],
  ['west', undefined, false],
  [undefined, 'west', false],
  [0, '', false],
])('the parameter %j with the header %j agrees: %s', (region, header, agrees) => {
  const mirrored = findMirroredParameters({
    properties: { at: { properties: { region: { 'x-mcp-header': 'Region' } } } },
  });
  const request = parse({ name: 'a', arguments: { at: { region } }, _meta }, modern);
  expect(checkMirroredHeaders(request, { 'mcp-param-region': header }, mirrored)?.code).toBe(
    agrees ? undefined : -32020,
  );
});
