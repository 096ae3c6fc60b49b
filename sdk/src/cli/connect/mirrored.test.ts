import { expect, test } from 'vitest';
import { mirrorArguments } from './mirrored.ts';

const schema = {
  properties: { region: { 'x-mcp-header': 'Region' }, at: { properties: { shard: { 'x-mcp-header': 'Shard' } } } },
};

test.each([
  [
    { region: 'eu west', at: { shard: 0 }, other: 'x' },
    { 'mcp-param-Region': 'eu west', 'mcp-param-Shard': '0' },
  ],
  [{ region: null, constructor: { a: 1 } }, {}],
  [{ region: 'a\r\nb' }, { 'mcp-param-Region': '=?base64?YQ0KYg==?=' }],
  [{ region: ' é' }, { 'mcp-param-Region': '=?base64?IMOp?=' }],
])('%j is repeated as %j', (values, headers) => expect(mirrorArguments(schema, values)).toEqual(headers));
