import type { Call, CallChannel, CallFailure, CallResult, Connector, ToolCall } from '../contracts/connector.ts';
import type { Manifest, ManifestTool } from '../contracts/manifest.ts';
import { runUnderFsm, withSavedState, type FsmGate } from '../contracts/stateful.ts';
import { checkMiddleware, middlewareName, type Middleware } from '../middleware/middleware.ts';
import type { Prompt } from '../prompt/prompt.ts';
import type { Resource } from '../resource/resource.ts';
import { toolError } from '../response/tool-error.ts';
import type { StateMachine } from '../state/fsm.ts';
import { accessState } from '../state/saved.ts';
import type { Context, ContextFactory } from '../tool/context.ts';
import { Catalog, listedName } from '../tool/names.ts';
import type { Pipeline } from '../tool/pipeline.ts';
import type { ToolRegistry } from '../tool/registry.ts';
import { INVALID_PARAMS, toCallFailure, toFailure, type ServerScope } from '../tool/run.ts';
import type { Tool } from '../tool/tool.ts';
import { compact, type Eventually } from '../values.ts';
import { defineCredentials, describeCredentials, type Credential } from './credentials.ts';

/** What makes a registry a connector. */
export interface ServerOptions<Ctx = void> {
  name: string;
  /** `1.0.0` unless set. */
  version?: string;
  /** What a client should tell its model about this server. */
  instructions?: string;
  registry: ToolRegistry<Ctx>;
  /** A `PromptRegistry`, or the prompts themselves. */
  prompts?: { freeze(): Prompt[] } | readonly Prompt[];
  resources?: readonly Resource[];
  credentials?: Record<string, Credential>;
  /** Runs for each call whose arguments are valid. Its fields are copied into that call's `ctx`. */
  contextFactory?: ContextFactory<NoInfer<Ctx>>;
  /** Global middleware. It runs before that of `registry.use`. */
  middleware?: readonly Middleware<Context<NoInfer<Ctx>>>[];
  /** An object of JSON data that all callers share. It is loaded before each call and saved before the reply. */
  state?: object;
  attach?: { fsm?: StateMachine };
}

interface CompiledTool {
  described: ManifestTool;
  execute: Pipeline;
  gate: FsmGate | undefined;
}

/** Compiles a registry to the one object that every way of serving it uses. */
export function compileConnector<Ctx>(options: ServerOptions<Ctx>): Connector {
  const { name, version = '1.0.0', instructions, credentials = {}, contextFactory, state } = options;
  const { fsm, ...unknownOptions } = options.attach ?? {};
  // Such as a filter of tools: ignoring it would offer what the author meant to withhold.
  const [unknownOption] = Object.keys(unknownOptions);
  if (unknownOption) throw new TypeError(`The option "attach.${unknownOption}" is not supported.`);

  const registered = options.registry.freeze();
  const server = {
    contextFactory,
    middleware: [...(options.middleware ?? []).map(checkMiddleware), ...registered.middleware],
  };
  const toolNames = new Set(registered.tools.flatMap((tool) => [tool.getName(), listedName(tool.getName())]));
  fsm?.assertTools(toolNames);

  const tools = registered.tools.map((tool) => compileTool(tool, server, { fsm, toolNames }));
  const givenPrompts = options.prompts ?? [];
  const prompts = distinct('freeze' in givenPrompts ? givenPrompts.freeze() : givenPrompts).map((prompt) =>
    prompt.compile(server),
  );
  const resources = distinct(options.resources ?? []).map((resource) => ({
    uri: resource.uri,
    ...resource.compile(server, toolNames),
  }));

  const manifest: Manifest = {
    name,
    version,
    tools: tools.map(({ described }) => described),
    credentials: describeCredentials(defineCredentials(credentials)),
    ...compact({
      instructions,
      prompts: prompts.map(({ described }) => described),
      resources: resources
        .filter(({ uri }) => !uri.includes('{'))
        .map(({ uri, described }) => ({ ...described, listing: { ...described.listing, uri } })),
      resourceTemplates: resources
        .filter(({ uri }) => uri.includes('{'))
        .map(({ uri, described }) => ({ ...described, listing: { ...described.listing, uriTemplate: uri } })),
      fsm: fsm?.description,
      warnings: listWarnings(tools),
    }),
  };

  const [toolsByName, promptsByName, resourcesByName] = [byName(tools), byName(prompts), byName(resources)];

  function dispatch(call: Call, channel: CallChannel): Eventually<CallResult> {
    const { name } = call.params;
    switch (call.method) {
      case 'tools/call':
        return toolsByName.get(name)?.execute(call, channel) ?? unknownTool(call);
      case 'prompts/get':
        return promptsByName.get(name)?.get(call, channel) ?? notFound('prompt');
      case 'resources/read':
        return resourcesByName.get(name)?.read(call, channel) ?? notFound('resource');
      case 'completion/complete': {
        const { of } = call.params;
        return (of === 'prompt' ? promptsByName : resourcesByName).get(name)?.complete(call, channel) ?? notFound(of);
      }
    }
  }

  if (!state && !fsm) return { manifest, handle: (call, channel) => Promise.resolve(dispatch(call, channel)) };

  const underState = state && withSavedState(accessState(state));
  async function handle(call: Call, channel: CallChannel): Promise<CallResult> {
    const isTool = call.method === 'tools/call';
    const tool = isTool ? toolsByName.get(call.params.name) : undefined;
    const run = async (): Promise<CallResult> => dispatch(call, channel);
    const runWithState = underState ? () => underState(channel, run) : run;
    try {
      if (!tool?.gate) return await runWithState();
      return await runUnderFsm(tool.gate, { channel, principal: call.principal }, runWithState);
    } catch (error) {
      const failure = toFailure(error, { id: tool?.described.id ?? call.params.name, readOnly: !isTool });
      return isTool ? failure : toCallFailure(failure);
    }
  }
  return { manifest, handle };
}

function compileTool(
  tool: Tool,
  server: ServerScope,
  { fsm, toolNames }: { fsm: StateMachine | undefined; toolNames: ReadonlySet<string> },
): CompiledTool {
  const { id, tags, middleware, presenter, maxEgressBytes, concurrency, cacheControl, invalidates, proxy } = tool.spec;
  if (tool.spec.binding && !fsm)
    throw new TypeError(`Tool "${id}" uses .bindState(), so the server needs "attach: { fsm }".`);
  const binding = fsm?.bindingOf([id, listedName(id)], tool.spec.binding);
  const { execute, ...listing } = tool.buildToolDefinition(server);
  const behavior = compact({
    tags: [...tags],
    middleware: [...(server.middleware ?? []), ...middleware].map(middlewareName),
    presenter: presenter?.describe(toolNames),
    maxEgressBytes,
    concurrency,
    cacheControl,
    invalidates: [...invalidates],
    event: binding?.event,
    proxy,
  });
  return {
    described: { id, listing, ...(binding && { states: binding.states }), behavior },
    execute,
    gate: fsm && binding && { fsm: fsm.description, tool: id, ...binding },
  };
}

function listWarnings(tools: CompiledTool[]): string[] {
  const views = tools.flatMap(({ described: { behavior } }) =>
    [behavior?.presenter ?? [], behavior?.presenter?.embeds ?? []].flat(),
  );
  const open = new Set(views.filter(({ schema }) => !schema).map(({ name }) => name));
  return [...open]
    .slice(0, 100)
    .map(
      (name) =>
        `Presenter "${name.slice(0, 200)}" is unchecked or has no schema, so undeclared fields reach the agent.`,
    );
}

function distinct<Entry extends Prompt | Resource>(entries: readonly Entry[]): Entry[] {
  const catalog = new Catalog<Entry>();
  for (const entry of entries) catalog.add(entry);
  return catalog.freeze();
}

function byName<Entry extends { described: { id: string } }>(entries: Entry[]): Map<string, Entry> {
  return new Map(
    entries.flatMap((entry) =>
      [entry.described.id, listedName(entry.described.id)].map((name) => [name, entry] as const),
    ),
  );
}

function notFound(kind: string): CallFailure {
  return { error: { code: INVALID_PARAMS, message: `There is no such ${kind}.` } };
}

/** It names no other tool, since the caller may not be allowed to know of them all. */
function unknownTool({ params }: ToolCall): CallResult {
  return toolError('UNKNOWN_TOOL', {
    message: `There is no tool named "${params.name.slice(0, 64)}".`,
    suggestion: 'List the tools and call one of those.',
  });
}
