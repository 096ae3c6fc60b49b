import type { Manifest } from './manifest.ts';

/** The authenticated caller. It never holds the caller's credential. */
export interface Principal {
  kind: 'token';
  id: string;
  name: string;
  tenantId: string;
}

/** One request that runs a connector's code. */
export interface Call {
  callId: string;
  principal: Principal;
  method: 'tools/call';
  /** `name` is the tool's listed name. */
  params: { name: string; arguments: Record<string, unknown> };
}

/** One block of a tool's answer, as MCP defines it. */
export interface TextContent {
  type: 'text';
  text: string;
}

/** A tool's answer, as MCP defines it. */
export interface ToolResult {
  content: TextContent[];
  isError?: boolean;
  structuredContent?: Record<string, unknown>;
}

/** A connector as its host sees it. A failure of the author's code is a result with `isError`, not a rejection. */
export interface Connector {
  manifest: Manifest;
  handle(call: Call): Promise<ToolResult>;
}

/**
 * What a deployed bundle finds at `globalThis[HOST_GLOBAL]`. Stored bundles depend on this shape and on
 * {@link Call}, so both may only grow.
 */
export interface ConnectorHost {
  /** Called once, at any time before the boot deadline. */
  register(connector: Connector): void;
  secret(name: string): string | undefined;
}

/** The global under which the sandbox offers its {@link ConnectorHost}. */
export const HOST_GLOBAL = '__fusegate';
