import {
  LOG_SEVERITIES,
  type Call,
  type CallChannel,
  type CallFailure,
  type InputRequired,
  type Principal,
} from '../contracts/connector.ts';
import { isRecord } from '../values.ts';
import { Questions, type Elicited, type ElicitParams, type Sampled, type SampleParams } from './questions.ts';

/** A request's headers, named in lower case. */
export type RequestHeaders = Readonly<Record<string, string | undefined>>;

/** What the framework puts in every context. */
export interface BaseContext {
  principal: Principal;
  /** Empty where the transport has none. */
  headers: RequestHeaders;
  mcp: McpCall;
}

/** A handler's `ctx`: what `contextFactory` gave, who is calling, and the line to the client. Each call has its own. */
export type Context<Ctx = void> = ([Ctx] extends [void] ? unknown : Ctx) & BaseContext;

/** Makes the author's part of a call's context. */
export type ContextFactory<Ctx = unknown> = (call: {
  callId: string;
  principal: Principal;
  headers: RequestHeaders;
}) => Ctx | Promise<Ctx>;

/** The running call, and its line to the client. Its fields are private, so a context that is logged shows none. */
export class McpCall {
  readonly #name: string;
  readonly #call: Call;
  readonly #channel: CallChannel;
  #questions: Questions | undefined;

  constructor(name: string, call: Call, channel: CallChannel) {
    this.#name = name;
    this.#call = call;
    this.#channel = channel;
  }

  static channelOf(mcp: McpCall): CallChannel {
    return mcp.#channel;
  }

  /** What to reply in place of the run's result, if it left a question open. */
  static interruptionOf(mcp: McpCall): InputRequired | CallFailure | undefined {
    return mcp.#questions?.reply();
  }

  /** The tool, prompt or resource, as its author named it. */
  get name(): string {
    return this.#name;
  }

  get method(): Call['method'] {
    return this.#call.method;
  }

  get callId(): string {
    return this.#call.callId;
  }

  /** The client's MCP capabilities, where it stated them. */
  get capabilities(): Record<string, unknown> | undefined {
    return this.#call.capabilities;
  }

  /** Aborted when the client cancels or the deadline passes. Pass it to `fetch`. */
  get signal(): AbortSignal {
    return this.#channel.signal;
  }

  /** Reports progress, if the client listens for it. `progress` must grow with each report. */
  progress(progress: number, total?: number, message?: string): void {
    if (!this.#call.wantsProgress) return;
    this.#channel.notify({ method: 'notifications/progress', params: { progress, total, message } });
  }

  /** Sends a log message to the client, if it asked for this level. No Presenter sees `data`. */
  log(level: (typeof LOG_SEVERITIES)[number], data: unknown): void {
    const { logLevel } = this.#call;
    if (!logLevel || LOG_SEVERITIES.indexOf(level) < LOG_SEVERITIES.indexOf(logLevel)) return;
    this.#channel.notify({ method: 'notifications/message', params: { level, logger: this.#name, data } });
  }

  /** Tells the subscribers of a resource that it changed. */
  resourceUpdated(uri: string): void {
    this.#channel.notify({ method: 'notifications/resources/updated', params: { uri } });
  }

  /** Asks the user. **The call runs again from its start with the answer**, so ask before you change anything. */
  elicit<Form = Record<string, unknown>>(key: string, params: ElicitParams): Promise<Elicited<Form>> {
    return this.#ask().ask(key, { method: 'elicitation/create', params });
  }

  /** Asks the client's language model. The call runs again, as with {@link elicit}. */
  sample(key: string, params: SampleParams): Promise<Sampled> {
    return this.#ask().ask(key, { method: 'sampling/createMessage', params });
  }

  /** Asks for the client's root folders. The call runs again, as with {@link elicit}. */
  roots(key = 'roots'): Promise<{ roots: { uri: string; name?: string }[] }> {
    return this.#ask().ask(key, { method: 'roots/list', params: {} });
  }

  #ask(): Questions {
    return (this.#questions ??= new Questions(this.#call));
  }
}

/** The host's services, for the parts of the SDK that are built on them. */
export function channelOf(ctx: Pick<BaseContext, 'mcp'>): CallChannel {
  return McpCall.channelOf(ctx.mcp);
}

/** A symbol, so that no request can carry it. */
const OVERRIDES = Symbol('context overrides');
type TestCall = Call & { [OVERRIDES]?: object };

/** For the tester: the same call, with fields that replace those of its context before any middleware runs. */
export function withContext<Kind extends Call>(call: Kind, overrides: object | undefined): Kind {
  return { ...call, [OVERRIDES]: overrides };
}

/** A copy, so that calls share nothing even when the factory hands each the same object. */
export function createContext(base: unknown, call: TestCall, mcp: McpCall): BaseContext {
  const ctx = { headers: call.headers ?? {}, principal: call.principal, mcp };
  if (isRecord(base)) {
    extendContext(ctx, base);
    const prototype: object | null = Object.getPrototypeOf(base);
    if (prototype !== Object.prototype) Object.setPrototypeOf(ctx, prototype);
  }
  const overrides = call[OVERRIDES];
  return overrides ? Object.assign(ctx, overrides) : ctx;
}

const RESERVED = new Set(['__proto__', 'constructor', 'prototype', 'principal', 'mcp']);

/** Writes fields into a context. They may come from parsed JSON, so none can reach its prototype or say who is calling. */
export function extendContext(ctx: object, fields: object): void {
  // Any object can be read and written by key.
  const [target, source] = [ctx, fields] as [Record<string, unknown>, Record<string, unknown>];
  for (const key of Object.keys(source)) if (!RESERVED.has(key)) target[key] = source[key];
}
