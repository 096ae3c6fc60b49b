// Turns an HTTP body into one request of either protocol era. Routing headers must agree with the body, so that a
// proxy which trusts them cannot be shown one call while we run another.
import type { IncomingHttpHeaders } from 'node:http';
import {
  classifyInboundRequest,
  INVALID_REQUEST,
  PARSE_ERROR,
  SUPPORTED_PROTOCOL_VERSIONS,
  UnsupportedProtocolVersionError,
  type JSONRPCRequest,
  type RequestId,
} from '@modelcontextprotocol/server';
import { nestsDeeperThan } from '../nesting.ts';
import type { ProtocolFailure } from './errors.ts';

export const MODERN_VERSION = '2026-07-28';
export const MAX_REQUEST_LEVELS = 64;
const HEADER_MISMATCH = -32020;
const ENCODED_HEADER = /^=\?base64\?(.*)\?=$/;

export interface McpRequest {
  kind: 'request';
  era: 'modern' | 'legacy';
  id: RequestId;
  method: string;
  params: Record<string, unknown>;
}

type Parsed =
  | McpRequest
  /** A notification or a response, which gets no answer. */
  | { kind: 'silent' }
  | { kind: 'malformed'; id: RequestId | null; failure: ProtocolFailure };

function malformed(body: unknown, failure: Omit<ProtocolFailure, 'status'>): Parsed {
  const id = typeof body === 'object' && body !== null && 'id' in body ? body.id : null;
  const { code, message, data } = failure;
  return {
    kind: 'malformed',
    id: typeof id === 'string' || typeof id === 'number' ? id : null,
    failure: { status: 400, code, message, data },
  };
}

function unsupportedVersion(requested: string, supported: string[]): Omit<ProtocolFailure, 'status'> {
  return new UnsupportedProtocolVersionError({ requested, supported });
}

function decodeHeader(value: string): string {
  const encoded = ENCODED_HEADER.exec(value)?.[1];
  return encoded === undefined ? value : Buffer.from(encoded, 'base64').toString();
}

export function parseRequest(text: string, headers: IncomingHttpHeaders): Parsed {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    return malformed(null, { code: PARSE_ERROR, message: 'The body is not JSON.' });
  }
  if (Array.isArray(body)) {
    return malformed(null, { code: INVALID_REQUEST, message: 'Send one request at a time, not a batch.' });
  }
  if (nestsDeeperThan(body, MAX_REQUEST_LEVELS)) {
    return malformed(body, {
      code: INVALID_REQUEST,
      message: `The body nests deeper than ${MAX_REQUEST_LEVELS} levels.`,
    });
  }

  const protocolVersionHeader = headers['mcp-protocol-version']?.toString();
  const mcpMethodHeader = headers['mcp-method']?.toString();
  const mcpNameHeader = headers['mcp-name']?.toString();
  const route = classifyInboundRequest({ httpMethod: 'POST', protocolVersionHeader, mcpMethodHeader, body });
  if (route.kind === 'reject') return malformed(body, route);
  if (route.kind === 'modern') {
    const { revision = 'unknown' } = route.classification;
    if (revision !== MODERN_VERSION) return malformed(body, unsupportedVersion(revision, [MODERN_VERSION]));
    if (route.messageKind !== 'request') return { kind: 'silent' };
  } else if (route.reason === 'no-claim') {
    if (protocolVersionHeader && !SUPPORTED_PROTOCOL_VERSIONS.includes(protocolVersionHeader)) {
      const supported = [MODERN_VERSION, ...SUPPORTED_PROTOCOL_VERSIONS];
      return malformed(body, unsupportedVersion(protocolVersionHeader, supported));
    }
  } else if (route.reason !== 'initialize') return { kind: 'silent' };

  // The classifier reaches the routes that are left only for a valid JSON-RPC request.
  const { id, method, params = {} } = body as JSONRPCRequest;
  const era = route.kind;
  const mismatch = (header: string, expected: unknown): Parsed =>
    malformed(body, {
      code: HEADER_MISMATCH,
      message: `The ${header} header must say ${JSON.stringify(expected)}, as the body does.`,
    });
  // The 2025 protocol has no routing headers, but one that is sent must still be true.
  const agrees = (header: string | undefined, expected: string): boolean =>
    header === undefined ? era === 'legacy' : header === expected;

  if (era === 'modern' && !protocolVersionHeader) return mismatch('MCP-Protocol-Version', MODERN_VERSION);
  if (!agrees(mcpMethodHeader, method)) return mismatch('Mcp-Method', method);
  const name = method === 'tools/call' ? params.name : undefined;
  if (typeof name === 'string' && !agrees(mcpNameHeader && decodeHeader(mcpNameHeader), name)) {
    return mismatch('Mcp-Name', name.slice(0, 128));
  }
  return { kind: 'request', era, id, method, params };
}
