import {
  INVALID_REQUEST,
  ProtocolError,
  specTypeSchemas,
  type AuthInfo,
  type Server,
} from '@modelcontextprotocol/server';
import type { Connector } from '../contracts/connector.ts';
import type { AttachableServer, Authenticate } from '../server/options.ts';
import { Connection, headersOf, type Identify, type RequestContext } from './connection.ts';
import { ANYONE, isPrincipal } from './principals.ts';
import { createService, createShared, type Shared } from './service.ts';
import type { OpenDatabase } from './services.ts';

/** A program may make a server for each request. Its limits, leases and state must not start afresh each time. */
const sharedByRegistry = new WeakMap<object, Shared>();

/** Version 1 of the SDK finds a handler's method in a schema. */
const SCHEMA_NAMES: Record<string, keyof typeof specTypeSchemas> = {
  'logging/setLevel': 'SetLevelRequest',
  'tools/list': 'ListToolsRequest',
  'tools/call': 'CallToolRequest',
  'prompts/list': 'ListPromptsRequest',
  'prompts/get': 'GetPromptRequest',
  'resources/list': 'ListResourcesRequest',
  'resources/templates/list': 'ListResourceTemplatesRequest',
  'resources/read': 'ReadResourceRequest',
  'resources/subscribe': 'SubscribeRequest',
  'resources/unsubscribe': 'UnsubscribeRequest',
  'completion/complete': 'CompleteRequest',
};

/** What version 1 gives a handler. */
interface Extra extends Pick<RequestContext['mcpReq'], 'signal' | '_meta'> {
  sendNotification: RequestContext['mcpReq']['notify'];
  authInfo?: AuthInfo;
  requestInfo?: { headers: Record<string, string> };
}

type Handler = (request: unknown, ctx: RequestContext) => object | Promise<object>;

function forVersionOne(handler: Handler): (request: unknown, extra: Extra) => Promise<object> {
  return async (request, { signal, _meta, sendNotification, authInfo, requestInfo }) => {
    const result = await handler(request, {
      mcpReq: { signal, _meta, notify: sendNotification, requestState: () => undefined },
      http: { authInfo, req: { headers: new Headers(requestInfo?.headers) } },
    });
    if (!('inputRequests' in result)) return result;
    throw new ProtocolError(INVALID_REQUEST, 'This call asks for input, which needs version 2 of the MCP SDK.');
  };
}

function identifyWith(authenticate: Authenticate | undefined): Identify {
  if (!authenticate) return () => ANYONE;
  return async ({ http }) => {
    const principal = await authenticate({ headers: headersOf(http?.req), authInfo: http?.authInfo });
    if (!isPrincipal(principal)) throw new ProtocolError(401, 'This server needs a valid credential.');
    return principal;
  };
}

export function attach(
  target: AttachableServer,
  connector: Connector,
  options: { registry: object; authenticate?: Authenticate; openDatabase?: OpenDatabase },
): void {
  // Each version of the SDK has the methods that are used here, and the one that differs is adapted below.
  const server = ('server' in target ? target.server : target) as Server;
  const isVersionOne = !('getNegotiatedProtocolVersion' in (server satisfies object));
  const shared = sharedByRegistry.get(options.registry) ?? createShared();
  sharedByRegistry.set(options.registry, shared);
  const service = createService(connector, options.openDatabase, shared);

  server.registerCapabilities(service.capabilities);
  const connection = new Connection(server, service, identifyWith(options.authenticate));
  connection.bind((method: string, handler: unknown): void => {
    // Replacing a handler would silently drop the tools that the server already has.
    if (method !== 'logging/setLevel') server.assertCanSetRequestHandler(method);
    const schema = SCHEMA_NAMES[method];
    // `bind` always passes a handler second.
    const args =
      isVersionOne && schema ? [specTypeSchemas[schema], forVersionOne(handler as Handler)] : [method, handler];
    Reflect.apply(Reflect.get(server, 'setRequestHandler'), server, args);
  });
}
