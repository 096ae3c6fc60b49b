// Answers one server of the official SDK from a connector. The SDK owns the protocol: framing, both eras, validation,
// cancellation, and turning a request for input into a server request for a 2025 client.
import {
  CLIENT_CAPABILITIES_META_KEY,
  INVALID_PARAMS,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ResourceNotFoundError,
  type CompleteRequest,
  type Server,
  type ServerContext,
  type ServerNotification,
} from '@modelcontextprotocol/server';
import type { Call, CallNotice, Principal } from '../contracts/connector.ts';
import { isRecord } from '../values.ts';
import { matchResource } from './match-resource.ts';
import { openState, sealState } from './request-state.ts';
import type { Asked } from './runner.ts';
import type { Service } from './service.ts';

const MAX_SUBSCRIPTIONS = 1024;

/** The part of the SDK's request context that a call needs. */
export interface RequestContext {
  mcpReq: Pick<ServerContext['mcpReq'], 'signal' | 'notify' | 'requestState' | 'inputResponses' | 'envelope' | '_meta'>;
  http?: Pick<NonNullable<ServerContext['http']>, 'authInfo'> & { req?: Pick<Request, 'headers'> };
}

export type Identify = (ctx: RequestContext) => Principal | Promise<Principal>;

export function headersOf(request: Pick<Request, 'headers'> | undefined): Record<string, string> {
  return request ? Object.fromEntries(request.headers) : {};
}

function unknown(kind: string, name: string): never {
  throw new ProtocolError(INVALID_PARAMS, `There is no ${kind} named "${name.slice(0, 128)}".`);
}

/** A notice is a courtesy: a client that has gone must not fail the call. */
function ignore(): void {}

export class Connection {
  private readonly server: Server;
  private readonly service: Service;
  private readonly identify: Identify;
  private readonly subscribed = new Set<string>();
  private logLevel: Call['logLevel'];
  private isListening = false;

  constructor(server: Server, service: Service, identify: Identify) {
    this.server = server;
    this.service = service;
    this.identify = identify;
  }

  /** Sets the handlers for what the connector offers. */
  bind(handle: Server['setRequestHandler'] = this.server.setRequestHandler.bind(this.server)): void {
    const { runner, capabilities, toolNames } = this.service;
    const { prompts = [], resources = [], resourceTemplates = [] } = runner.manifest;

    /** For what is the same to every caller, but not for a stranger. */
    const forKnown = async <Result>(ctx: ServerContext, answer: () => Result): Promise<Result> => (
      await this.identify(ctx),
      answer()
    );

    handle('logging/setLevel', ({ params }) => {
      this.logLevel = params.level;
      return {};
    });
    handle('tools/list', async (_, ctx) => ({ tools: runner.listTools(await this.identify(ctx)) }));
    handle('tools/call', ({ params: { name, arguments: args = {} } }, ctx) => {
      const listed = toolNames.get(name) ?? unknown('tool', name);
      return this.run({ method: 'tools/call', params: { name: listed, arguments: args } }, ctx);
    });
    if (capabilities.prompts) {
      handle('prompts/list', (_, ctx) => forKnown(ctx, () => ({ prompts: prompts.map(({ listing }) => listing) })));
      handle('prompts/get', ({ params: { name, arguments: args = {} } }, ctx) =>
        this.run({ method: 'prompts/get', params: { name: this.findPrompt(name), arguments: args } }, ctx),
      );
    }
    if (capabilities.resources) {
      handle('resources/list', (_, ctx) =>
        forKnown(ctx, () => ({ resources: resources.map(({ listing }) => listing) })),
      );
      handle('resources/templates/list', (_, ctx) =>
        forKnown(ctx, () => ({ resourceTemplates: resourceTemplates.map(({ listing }) => listing) })),
      );
      handle('resources/read', ({ params }, ctx) =>
        this.run({ method: 'resources/read', params: this.findResource(params.uri) }, ctx),
      );
      handle('resources/subscribe', ({ params }, ctx) => forKnown(ctx, () => this.subscribe(params.uri)));
      handle('resources/unsubscribe', ({ params }) => {
        this.subscribed.delete(params.uri);
        return {};
      });
    }
    if (capabilities.completions) handle('completion/complete', ({ params }, ctx) => this.complete(params, ctx));
  }

  /** Passes on the resource updates that `wants` picks, until the server closes. */
  listen(wants: (uri: string) => boolean): void {
    if (this.isListening) return;
    this.isListening = true;
    const { server } = this;
    const stop = this.service.bus.subscribe((event) => {
      if (event.kind === 'resource_updated' && wants(event.uri))
        server.sendResourceUpdated({ uri: event.uri }).catch(ignore);
    });
    const { onclose } = server;
    server.onclose = () => {
      stop();
      onclose?.();
    };
  }

  private subscribe(uri: string): object {
    this.findResource(uri);
    if (this.subscribed.size >= MAX_SUBSCRIPTIONS) {
      throw new ProtocolError(INVALID_PARAMS, `A client may subscribe to ${MAX_SUBSCRIPTIONS} resources at most.`);
    }
    this.subscribed.add(uri);
    this.listen((updated) => this.subscribed.has(updated));
    return {};
  }

  private findPrompt(name: string): string {
    const prompt = this.service.runner.manifest.prompts?.find(
      ({ id, listing }) => name === id || name === listing.name,
    );
    return prompt?.listing.name ?? unknown('prompt', name);
  }

  private findResource(uri: string): NonNullable<ReturnType<typeof matchResource>> {
    const params = matchResource(this.service.runner.manifest, uri);
    if (!params) throw new ResourceNotFoundError(uri.slice(0, 2048));
    return params;
  }

  private complete({ ref, argument, context }: CompleteRequest['params'], ctx: RequestContext): Promise<never> {
    const { resourceTemplates } = this.service.runner.manifest;
    const name =
      ref.type === 'ref/prompt'
        ? this.findPrompt(ref.name)
        : (resourceTemplates?.find(({ listing }) => listing.uriTemplate === ref.uri)?.listing.name ??
          unknown('resource template', ref.uri));
    const of = ref.type === 'ref/prompt' ? 'prompt' : 'template';
    return this.run(
      { method: 'completion/complete', params: { name, of, argument, arguments: context?.arguments ?? {} } },
      ctx,
    );
  }

  private async run<Result = never>(asked: Asked, ctx: RequestContext): Promise<Result> {
    const { runner, hideSecrets } = this.service;
    const { mcpReq } = ctx;
    const principal = await this.identify(ctx);
    const call: Call = {
      ...asked,
      callId: crypto.randomUUID(),
      principal,
      headers: headersOf(ctx.http?.req),
      wantsProgress: mcpReq._meta?.progressToken !== undefined,
      inputResponses: mcpReq.inputResponses,
      ...this.describeClient(mcpReq.envelope),
    };
    const sentState = mcpReq.requestState();
    if (sentState !== undefined) call.requestState = await openState(sentState, runner.manifest.name, call);

    const stateBefore = runner.stateOf(principal);
    const notify = (notice: CallNotice): void => this.notify(hideSecrets(notice), mcpReq);
    let result = hideSecrets(await runner.run(call, { signal: mcpReq.signal, notify }));
    if (runner.stateOf(principal) !== stateBefore) await this.announceTools(ctx);

    if ('error' in result) throw new ProtocolError(result.error.code, result.error.message, result.error.data);
    if ('inputRequests' in result && result.requestState !== undefined) {
      result = { ...result, requestState: await sealState(result.requestState, runner.manifest.name, call) };
    }
    // A connector answers each method with that method's result. The copy is a plain object, as the SDK expects.
    return { ...result } as Result;
  }

  /** Over HTTP, a 2026 client hears of a change only on a stream that it opened for that. */
  private async announceTools({ mcpReq, http }: RequestContext): Promise<void> {
    if (mcpReq.envelope && http?.req) this.service.bus.publish({ kind: 'tools_list_changed' });
    else await mcpReq.notify({ method: 'notifications/tools/list_changed' }).catch(ignore);
  }

  /** A 2026 client describes itself in each request, and a 2025 client once for its connection. */
  private describeClient(envelope: object | undefined): Pick<Call, 'capabilities' | 'logLevel'> {
    const capabilities: unknown = envelope && Reflect.get(envelope, CLIENT_CAPABILITIES_META_KEY);
    if (envelope && isRecord(capabilities))
      return { capabilities, logLevel: Reflect.get(envelope, LOG_LEVEL_META_KEY) };
    return { capabilities: this.server.getClientCapabilities(), logLevel: this.logLevel };
  }

  private notify(notice: CallNotice, mcpReq: RequestContext['mcpReq']): void {
    const send = (notification: ServerNotification): void => void mcpReq.notify(notification).catch(ignore);
    const progressToken = mcpReq._meta?.progressToken;
    if (notice.method === 'notifications/resources/updated') {
      this.service.bus.publish({ kind: 'resource_updated', uri: notice.params.uri });
    } else if (notice.method === 'notifications/message') {
      send(notice);
    } else if (progressToken !== undefined) {
      send({ method: notice.method, params: { ...notice.params, progressToken } });
    }
  }
}
