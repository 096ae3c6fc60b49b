import type { Call, CallNotice, CallResult, InputRequired, Principal, ToolResult } from '../contracts/connector.ts';
import type { Manifest, ManifestTool } from '../contracts/manifest.ts';
import { openDatabase } from '../node/host.ts';
import { interceptFetch, testScope, type TestScope } from '../node/test-scope.ts';
import { readResponse, type Perception } from '../response/read.ts';
import { compileConnector, type ServerOptions } from '../server/connector.ts';
import { matchResource } from '../targets/match-resource.ts';
import { LOCAL_USER } from '../targets/principals.ts';
import { Runner, type Asked } from '../targets/runner.ts';
import { withContext } from '../tool/context.ts';
import type { ToolRegistry } from '../tool/registry.ts';

const MAX_INPUT_ROUNDS = 8;

/** A tool's answer, read back from the blocks that an agent would get. */
export interface TestResult<Data = unknown> extends Perception {
  data: Data;
  isError: boolean;
  rawResponse: ToolResult;
}

/** Who calls, and how their client behaves. */
export interface TestCaller {
  /** Stands for the platform's authenticated caller. Anonymous unless set. */
  principal?: Partial<Principal>;
  headers?: Record<string, string>;
  /** Answers a request for elicitation, sampling or roots, as a client would. */
  onInput?: (request: InputRequired['inputRequests'][string], key: string) => unknown;
  /** Hears progress, log messages and resource updates. */
  onNotice?: (notice: CallNotice) => void;
  /** Cancels the call. */
  signal?: AbortSignal;
}

/** The options of `startServer`, and what the outside world would supply. */
export interface TesterOptions<Ctx> extends Partial<Omit<ServerOptions<Ctx>, 'registry' | 'credentials'>>, TestCaller {
  /** The value of each credential. The environment is never read. */
  credentials?: TestScope['credentials'];
  /** Answers each `fetch` that a call makes, in place of the network. */
  fetch?: TestScope['fetch'];
}

/** Changes to one call: its caller, and fields that replace those from `contextFactory`. */
export type CallOverrides<Ctx> = TestCaller & ([Ctx] extends [void] ? unknown : Partial<Ctx>);

type Ending<Key extends string> = Extract<CallResult, Record<Key, unknown>>;

/** A copy as it would arrive over the wire. */
function overTheWire<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value));
}

function toPrincipal(principal: Partial<Principal> | undefined): Principal {
  return principal ? { kind: 'token', id: 'tester', name: 'tester', tenantId: 'test', ...principal } : LOCAL_USER;
}

/** Calls a connector in memory, through the pipeline that serves it in production. */
export class MCPFusionTester<Ctx = void> {
  readonly manifest: Manifest;
  private readonly options: TesterOptions<Ctx>;
  private readonly runner: Runner;

  constructor(registry: ToolRegistry<Ctx>, options: TesterOptions<Ctx> = {}) {
    const connector = compileConnector<Ctx>({ name: 'test', ...options, registry, credentials: {} });
    this.options = options;
    this.manifest = connector.manifest;
    this.runner = new Runner(connector, openDatabase);
  }

  /** What `tools/list` would give this caller now. */
  listTools(principal = this.options.principal): ManifestTool['listing'][] {
    return overTheWire(this.runner.listTools(toPrincipal(principal)));
  }

  /** Calls `tool.action`. A tool whose name has no dot has the action `default`. */
  callAction<Data = unknown>(
    tool: string,
    action: string,
    args?: Record<string, unknown>,
    overrides?: CallOverrides<Ctx>,
  ): Promise<TestResult<Data>> {
    const id = `${tool}.${action}`;
    const isUndotted = action === 'default' && !this.manifest.tools.some((known) => known.id === id);
    return this.callTool(isUndotted ? tool : id, args, overrides);
  }

  /** Calls a tool by its written or its listed name. */
  async callTool<Data = unknown>(
    name: string,
    args: Record<string, unknown> = {},
    overrides?: CallOverrides<Ctx>,
  ): Promise<TestResult<Data>> {
    const result = await this.send('content', { method: 'tools/call', params: { name, arguments: args } }, overrides);
    const { data, ...layers } = readResponse(result);
    // `Data` is the test's own claim, which its assertions check.
    return { data: data as Data, ...layers, isError: result.isError === true, rawResponse: result };
  }

  /** Rejects as a client would, with the error's `code` and `message`. So do the methods below. */
  getPrompt(
    name: string,
    args: Record<string, string> = {},
    overrides?: CallOverrides<Ctx>,
  ): Promise<Ending<'messages'>> {
    return this.send('messages', { method: 'prompts/get', params: { name, arguments: args } }, overrides);
  }

  async readResource(uri: string, overrides?: CallOverrides<Ctx>): Promise<Ending<'contents'>> {
    const params = matchResource(this.manifest, uri);
    if (!params) throw new Error(`No resource or template matches ${uri}.`);
    return await this.send('contents', { method: 'resources/read', params }, overrides);
  }

  /** The values offered for an argument of a prompt, or a variable of a resource template, given what is typed so far. */
  async complete(
    name: string,
    argument: { name: string; value: string },
    overrides?: CallOverrides<Ctx>,
  ): Promise<string[]> {
    const isPrompt = this.manifest.prompts?.some(({ id, listing }) => name === id || name === listing.name);
    const params = { name, of: isPrompt ? 'prompt' : 'template', argument, arguments: {} } as const;
    return (await this.send('completion', { method: 'completion/complete', params }, overrides)).completion.values;
  }

  private async send<Key extends string>(key: Key, request: Asked, overrides: TestCaller = {}): Promise<Ending<Key>> {
    const { options } = this;
    const {
      principal = options.principal,
      headers,
      onInput = options.onInput,
      onNotice = options.onNotice,
      signal = options.signal ?? new AbortController().signal,
      ...contextOverrides
    } = overrides;
    const scope = { credentials: options.credentials ?? {}, fetch: options.fetch };
    const caller = { signal, notify: (notice: CallNotice) => onNotice?.(overTheWire(notice)) };
    const headerEntries = Object.entries({ ...options.headers, ...headers });
    const call: Call = {
      ...request,
      callId: crypto.randomUUID(),
      principal: toPrincipal(principal),
      headers: Object.fromEntries(headerEntries.map(([name, value]) => [name.toLowerCase(), value])),
      capabilities: onInput ? { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} } : {},
      ...(onNotice && { wantsProgress: true, logLevel: 'debug' }),
    };

    interceptFetch();
    for (let round = 0; round <= MAX_INPUT_ROUNDS; round++) {
      const sent = withContext(overTheWire(call), contextOverrides);
      const result = overTheWire(await testScope.run(scope, () => this.runner.run(sent, caller)));
      // Of a call's endings, only one has this key.
      if (Object.hasOwn(result, key)) return result as Ending<Key>;
      if ('error' in result) throw Object.assign(new Error(result.error.message), result.error);
      if (!('inputRequests' in result) || !onInput) throw new Error('The call asks for input. Pass "onInput".');
      call.requestState = result.requestState;
      call.inputResponses = {};
      for (const [name, asked] of Object.entries(result.inputRequests)) {
        call.inputResponses[name] = await onInput(asked, name);
      }
    }
    throw new Error(`The call still asks for input after ${MAX_INPUT_ROUNDS} rounds.`);
  }
}

/** A tester for these tools. Each tester has its own state, leases and rate limits. */
export function createMCPFusionTester<Ctx>(
  registry: ToolRegistry<Ctx>,
  options?: TesterOptions<NoInfer<Ctx>>,
): MCPFusionTester<Ctx> {
  return new MCPFusionTester(registry, options);
}
