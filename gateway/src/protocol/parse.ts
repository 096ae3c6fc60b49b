// Turns an HTTP body into one message of either protocol era.
import type { IncomingHttpHeaders } from 'node:http';
import { isRecord } from '@fusegate/sdk/contracts';
import {
  classifyInboundRequest,
  CLIENT_CAPABILITIES_META_KEY,
  INVALID_REQUEST,
  PARSE_ERROR,
  PROTOCOL_VERSION_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
  UnsupportedProtocolVersionError,
  type RequestId,
} from '@modelcontextprotocol/server';
import { nestsDeeperThan } from '../json.ts';
import type { ProtocolFailure } from './errors.ts';
import { checkStandardHeaders } from './headers.ts';

export const MODERN_VERSION = '2026-07-28';
export const MAX_REQUEST_LEVELS = 64;
const MAX_ID_CHARS = 256;
const NOTHING = Object.freeze({});

export interface McpRequest {
  kind: 'request';
  era: 'modern' | 'legacy';
  version: string | undefined;
  id: RequestId;
  method: string;
  params: Record<string, unknown>;
  meta: Record<string, unknown>;
  /** Set when `params` were unwrapped from a call of tool search's own tool: that for reading, or that for any. */
  through?: 'read' | 'any';
}

export type Parsed =
  | McpRequest
  /** A notification or a response, which gets no answer. */
  | { kind: 'silent'; message: Record<string, unknown> }
  | { kind: 'malformed'; id: RequestId | null; failure: ProtocolFailure };

export function isRequestId(id: unknown): id is RequestId {
  return typeof id === 'string' ? id.length <= MAX_ID_CHARS : Number.isSafeInteger(id);
}

function malformed(body: unknown, { code, message, data }: Omit<ProtocolFailure, 'status'>): Parsed {
  const id = isRecord(body) && isRequestId(body.id) ? body.id : null;
  return { kind: 'malformed', id, failure: { status: 400, code, message, data } };
}

/** Knows a well-formed request of a version that we serve. The SDK's classifier, which takes 9 µs, judges the rest. */
function readRequest(body: Record<string, unknown>, versionHeader: string | undefined): McpRequest | undefined {
  const { jsonrpc, id, method, params = NOTHING } = body;
  if (jsonrpc !== '2.0' || !isRequestId(id) || typeof method !== 'string' || !isRecord(params)) return undefined;
  const { _meta: meta = NOTHING } = params;
  if (!isRecord(meta) || 'result' in body || 'error' in body) return undefined;
  const claimed = meta[PROTOCOL_VERSION_META_KEY];
  if (claimed === MODERN_VERSION && isRecord(meta[CLIENT_CAPABILITIES_META_KEY])) {
    return { kind: 'request', era: 'modern', version: claimed, id, method, params, meta };
  }
  if (claimed !== undefined) return undefined;
  // A client that is only now negotiating may name a version that we do not know.
  const isKnown = versionHeader === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(versionHeader);
  if (!isKnown && (method !== 'initialize' || versionHeader === MODERN_VERSION)) return undefined;
  return { kind: 'request', era: 'legacy', version: versionHeader, id, method, params, meta };
}

function classify(body: Record<string, unknown>, headers: IncomingHttpHeaders): Parsed {
  const protocolVersionHeader = headers['mcp-protocol-version']?.toString();
  const mcpMethodHeader = headers['mcp-method']?.toString();
  const route = classifyInboundRequest({ httpMethod: 'POST', protocolVersionHeader, mcpMethodHeader, body });
  if (route.kind === 'reject') return malformed(body, route);
  const requested = route.kind === 'modern' ? route.classification.revision : route.requestedVersion;
  const supported = route.kind === 'modern' ? [MODERN_VERSION] : [MODERN_VERSION, ...SUPPORTED_PROTOCOL_VERSIONS];
  if (requested !== undefined && !supported.includes(requested)) {
    return malformed(body, new UnsupportedProtocolVersionError({ requested: requested.slice(0, 64), supported }));
  }
  if (!('id' in body && 'method' in body)) return { kind: 'silent', message: body };
  return malformed(body, {
    code: INVALID_REQUEST,
    message: `The request is malformed, or its id is over ${MAX_ID_CHARS} characters.`,
  });
}

export function parseRequest(text: string, headers: IncomingHttpHeaders): Parsed {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    return malformed(null, { code: PARSE_ERROR, message: 'The body is not JSON.' });
  }
  if (!isRecord(body)) {
    return malformed(null, { code: INVALID_REQUEST, message: 'Send one JSON-RPC message at a time, not a batch.' });
  }
  if (nestsDeeperThan(body, MAX_REQUEST_LEVELS)) {
    return malformed(body, {
      code: INVALID_REQUEST,
      message: `The body nests deeper than ${MAX_REQUEST_LEVELS} levels.`,
    });
  }
  const request = readRequest(body, headers['mcp-protocol-version']?.toString());
  if (!request) return classify(body, headers);
  const mismatch = checkStandardHeaders(request, headers);
  return mismatch ? malformed(body, mismatch) : request;
}
