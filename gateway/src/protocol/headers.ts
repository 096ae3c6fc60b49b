// Routing headers must agree with the body, so that a proxy which trusts them cannot be shown one call while we run
// another. The 2025 protocol has none, but one that is sent must still be true.
import type { IncomingHttpHeaders } from 'node:http';
import { isRecord } from '@fusegate/sdk/contracts';
import type { ProtocolFailure } from './errors.ts';
import type { McpRequest } from './parse.ts';

const HEADER_MISMATCH = -32020;
const ENCODED = /^=\?base64\?(.*)\?=$/;
const MAX_SCHEMA_LEVELS = 32;

/** A tool's parameter that clients repeat in an `Mcp-Param-*` header. */
export interface MirroredParameter {
  header: string;
  path: string[];
}

export function findMirroredParameters(schema: unknown, path: string[] = []): MirroredParameter[] {
  if (!isRecord(schema) || path.length > MAX_SCHEMA_LEVELS) return [];
  const name = schema['x-mcp-header'];
  if (typeof name === 'string' && path.length > 0) return [{ header: `mcp-param-${name.toLowerCase()}`, path }];
  const properties = isRecord(schema.properties) ? Object.entries(schema.properties) : [];
  return properties.flatMap(([key, child]) => findMirroredParameters(child, [...path, key]));
}

function says(header: string, expected: unknown): boolean {
  const encoded = header.startsWith('=') ? ENCODED.exec(header)?.[1] : undefined;
  if (encoded !== undefined)
    return typeof expected === 'string' && encoded === Buffer.from(expected).toString('base64');
  if (typeof expected === 'number') return /^-?\d/.test(header) && Number(header) === expected;
  return typeof expected === 'boolean' ? header === String(expected) : header === expected;
}

function check(
  { era }: McpRequest,
  headers: IncomingHttpHeaders,
  name: string,
  expected: unknown,
): ProtocolFailure | undefined {
  const header = headers[name]?.toString();
  const isExpected = expected !== undefined && expected !== null;
  if (header === undefined ? era === 'legacy' || !isExpected : says(header, expected)) return undefined;
  return { status: 400, code: HEADER_MISMATCH, message: `The ${name} header must be present and agree with the body.` };
}

export function checkStandardHeaders(request: McpRequest, headers: IncomingHttpHeaders): ProtocolFailure | undefined {
  const { era, method, params, version } = request;
  let name: unknown;
  if (method === 'tools/call' || method === 'prompts/get') name = params.name;
  else if (method === 'resources/read') name = params.uri;
  return (
    (era === 'modern' ? check(request, headers, 'mcp-protocol-version', version) : undefined) ??
    check(request, headers, 'mcp-method', method) ??
    (typeof name === 'string' ? check(request, headers, 'mcp-name', name) : undefined)
  );
}

export function checkMirroredHeaders(
  request: McpRequest,
  headers: IncomingHttpHeaders,
  mirrored: MirroredParameter[],
): ProtocolFailure | undefined {
  for (const { header, path } of mirrored) {
    // A client repeats the parameters of the tool that it called, and tool search's own have none to repeat.
    if (request.through && headers[header] === undefined) continue;
    const value = path.reduce(
      (at, key) => (isRecord(at) && Object.hasOwn(at, key) ? at[key] : undefined),
      request.params.arguments,
    );
    const failure = check(request, headers, header, value);
    if (failure) return failure;
  }
  return undefined;
}
