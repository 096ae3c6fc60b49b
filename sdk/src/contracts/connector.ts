// What a connector and its host agree on. Stored bundles depend on these shapes, so they may only grow.
import type { Manifest } from './manifest.ts';

/** The authenticated caller. It never holds the caller's credential. */
export interface Principal {
  /** `anonymous` occurs only where a connector serves itself, as over stdio. */
  kind: 'token' | 'person' | 'jwt' | 'anonymous';
  /** Stable, and unique within the tenant. */
  id: string;
  name: string;
  tenantId: string;
  email?: string;
  groups?: string[];
  /** The verified claims of a `jwt` principal. */
  claims?: Record<string, unknown>;
}

/** The severities of MCP's log messages, least severe first. */
export const LOG_SEVERITIES = [
  'debug',
  'info',
  'notice',
  'warning',
  'error',
  'critical',
  'alert',
  'emergency',
] as const;

interface CallBase {
  callId: string;
  principal: Principal;
  /** In lower case. On the platform, `authorization` holds a JWT that the gateway signed for the principal. */
  headers?: Record<string, string>;
  /** The client's MCP capabilities, where it stated them. */
  capabilities?: Record<string, unknown>;
  /** Whether the client listens for progress. */
  wantsProgress?: boolean;
  /** The least severity that the client wants to hear of. Absent when it wants no log messages. */
  logLevel?: (typeof LOG_SEVERITIES)[number];
  /** The answers to an earlier {@link InputRequired}, by its keys. */
  inputResponses?: Record<string, unknown>;
  /** That result's `requestState`. The host has checked that it is unchanged and belongs to this principal. */
  requestState?: string;
}

/** A call of a tool, by its listed name. */
export interface ToolCall extends CallBase {
  method: 'tools/call';
  params: { name: string; arguments: Record<string, unknown> };
}

/** A request for a prompt, by its listed name. */
export interface PromptCall extends CallBase {
  method: 'prompts/get';
  params: { name: string; arguments: Record<string, string> };
}

/** A read of a resource. `name` is the listed name of the resource or template that the host matched and authorised. */
export interface ResourceCall extends CallBase {
  method: 'resources/read';
  params: { name: string; uri: string; variables: Record<string, string | string[]> };
}

/** A request to complete an argument of the prompt or template with this listed name. */
export interface CompletionCall extends CallBase {
  method: 'completion/complete';
  params: {
    name: string;
    of: 'prompt' | 'template';
    argument: { name: string; value: string };
    /** The arguments that are already filled in. */
    arguments: Record<string, string>;
  };
}

/** One request that runs a connector's code. */
export type Call = ToolCall | PromptCall | ResourceCall | CompletionCall;

/** A block of text, as MCP defines it. */
export interface TextContent {
  type: 'text';
  text: string;
}

/** The contents of a resource, as text or in base64. */
export type ResourceContents = { uri: string; mimeType?: string } & ({ text: string } | { blob: string });

/** One block of an answer, as MCP defines it. `data` is base64. */
export type Content =
  | TextContent
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'resource'; resource: ResourceContents }
  | { type: 'resource_link'; uri: string; name: string; description?: string; mimeType?: string };

/** A tool's answer, as MCP defines it. */
export interface ToolResult {
  content: Content[];
  isError?: boolean;
  structuredContent?: Record<string, unknown>;
}

/** The handler needs answers from the client, and will run again with them. */
export interface InputRequired {
  resultType: 'input_required';
  inputRequests: Record<
    string,
    { method: 'elicitation/create' | 'sampling/createMessage' | 'roots/list'; params?: Record<string, unknown> }
  >;
  requestState?: string;
}

/** A failure that travels as a JSON-RPC error: any failure of a prompt or resource, or a capability the client lacks. */
export interface CallFailure {
  error: { code: number; message: string; data?: unknown };
}

/** What a {@link Call} can end in. */
export type CallResult =
  | ToolResult
  | { description?: string; messages: { role: 'user' | 'assistant'; content: Content }[] }
  | { contents: ResourceContents[] }
  | { completion: { values: string[]; total?: number; hasMore?: boolean } }
  | InputRequired
  | CallFailure;

/** What a running call can tell its client. The host adds the progress token, and finds a resource's subscribers. */
export type CallNotice =
  | { method: 'notifications/progress'; params: { progress: number; total?: number; message?: string } }
  | {
      method: 'notifications/message';
      params: { level: (typeof LOG_SEVERITIES)[number]; logger?: string; data: unknown };
    }
  | { method: 'notifications/resources/updated'; params: { uri: string } };

/** What a call can ask of its host. Names and keys are private to the server, and shared by all its nodes. */
export interface HostServices {
  /** Waits until this call alone holds the lease. It ends with the call. */
  lease(request: { name: string }): Promise<null>;
  /** Takes the key's lease, then gives its saved JSON text. */
  loadState(request: { key: string }): Promise<string | null>;
  /** Resolves once the text is durable. Rejects unless this call loaded the key and nobody has saved it since. */
  saveState(request: { key: string; json: string }): Promise<null>;
  /** Counts one call against a sliding window, or else says how long to wait and counts nothing. */
  admit(request: { key: string; limit: number; windowMs: number }): Promise<{ retryAfterMs: number } | null>;
  /**
   * Runs one statement on the PostgreSQL that the named credential points to. A call's statements share a
   * connection, and a transaction that is still open when the call ends is rolled back.
   */
  query(request: {
    credential: string;
    sql: string;
    params: unknown[];
  }): Promise<{ rows: Record<string, unknown>[]; rowCount: number }>;
}

/** A running call's line to its host. */
export interface CallChannel {
  /** Aborted when the client cancels or the deadline passes. It may be made on first use, so read it only if needed. */
  readonly signal: AbortSignal;
  notify(notice: CallNotice): void;
  /** Requests and answers are JSON. A failure is an Error with a `code`. */
  ask<Name extends keyof HostServices>(
    service: Name,
    request: Parameters<HostServices[Name]>[0],
  ): ReturnType<HostServices[Name]>;
}

/** A connector as its host sees it. A failure of the author's code is a result, not a rejection. */
export interface Connector {
  manifest: Manifest;
  handle(call: Call, channel: CallChannel): Promise<CallResult>;
}

/** What a deployed bundle finds at `globalThis[HOST_GLOBAL]`. */
export interface ConnectorHost {
  /** Called once, at any time before the boot deadline. */
  register(connector: Connector): void;
  secret(name: string): string | undefined;
}

/** The global under which the sandbox offers its {@link ConnectorHost}. */
export const HOST_GLOBAL = '__fusegate';

/** The state key of one principal's place in the connector's state machine. Its value is the state's name, as JSON. */
export function fsmStateKey(principal: Pick<Principal, 'tenantId' | 'id'>): string {
  return `fsm:${principalKey(principal)}`;
}

/** An id is unique only within its tenant, and a connector that serves itself may have many. */
export function principalKey({ tenantId, id }: Pick<Principal, 'tenantId' | 'id'>): string {
  return JSON.stringify([tenantId, id]);
}
