import type { Principal } from '../contracts/connector.ts';
import type { ServerOptions } from './connector.ts';

/** Tells who sent a request, from its headers in lower case. Giving nothing refuses the request. */
export type Authenticate = (request: {
  headers: Record<string, string>;
  /** With `attachToServer`, what the server's own middleware has verified. */
  authInfo?: { token: string; clientId: string; scopes: string[]; extra?: Record<string, unknown> };
}) => Principal | undefined | Promise<Principal | undefined>;

/** How a connector guards its own HTTP endpoint. The platform ignores these. */
export interface HttpOptions {
  /** Without it, every caller is the same anonymous principal. */
  authenticate?: Authenticate;
  /** The names that `Host` may hold. A server on a loopback address takes only loopback names unless this is set. */
  allowedHosts?: string[];
  /** The web pages that may call, such as `https://app.example.com`. None unless set. */
  allowedOrigins?: string[];
  /** 4 MiB unless set. */
  maxBodyBytes?: number;
}

/** The options of `startServer`. */
export interface StartOptions<Ctx = void> extends ServerOptions<Ctx>, HttpOptions {
  /** `stdio` unless set. `MCPFUSION_TRANSPORT` comes first. */
  transport?: 'stdio' | 'http';
  /** `127.0.0.1` unless set. `MCPFUSION_HOST` comes first. */
  host?: string;
  /** 3000 unless set, and 0 for any free one. `MCPFUSION_PORT` comes first. */
  port?: number;
}

/** A connector that has started. */
export interface RunningServer {
  /** The MCP endpoint, over HTTP. */
  url?: string;
  close(): Promise<void>;
}

/** A request handler that is also `{ fetch }`, since serverless runtimes ask for one or the other. */
export interface FetchHandler {
  (request: Request): Promise<Response>;
  fetch(this: void, request: Request): Promise<Response>;
}

/** A `Server` or an `McpServer` of the official SDK, version 2 or 1. */
export type AttachableServer = { connect: unknown } & ({ setRequestHandler: unknown } | { server: object });

/** The options of `attachToServer`. The server already has a name. */
export interface AttachOptions<Ctx = void> extends Omit<ServerOptions<Ctx>, 'name'> {
  authenticate?: Authenticate;
}
