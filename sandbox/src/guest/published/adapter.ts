// Makes a bundle of the published CLI look like one of ours: the same Manifest out, the same Calls in.
import {
  isSensitive,
  runUnderFsm,
  withSavedState,
  type CallChannel,
  type CallResult,
  type Connector,
  type Manifest,
  type PromptCall,
  type ToolCall,
} from '@fusegate/sdk/contracts';
import { PUBLISHED_WARNING } from '../../published/warning.ts';
import { dispatch, failTool, findState, getPrompt } from './entry-points.ts';
import { flatten, type FlatTool } from './flatten.ts';
import { toListedName, type Binding, type Registration } from './registration.ts';

type Named = { id: string; listing: { name: string } };

/** A manifest holds 100 warnings of 1,000 characters. */
const MAX_WARNINGS = 100;
const MAX_NAME_CHARS = 64;

const quote = (name: string): string => JSON.stringify(name.slice(0, MAX_NAME_CHARS));

/** The manifest's schema refuses a bundle in which two of them answer to one name. */
function byName<Item extends Named>(items: Item[]): Map<string, Item> {
  return new Map(items.flatMap((item) => [item.id, item.listing.name].map((name) => [name, item] as const)));
}

function binds({ tool }: Binding, { id, listing, route }: FlatTool): boolean {
  return tool === id || tool === listing.name || tool === route.tool;
}

/** A binding of one action comes before a binding of its whole tool, and a later one before an earlier. */
function findBinding(bindings: Binding[], flat: FlatTool): Binding | undefined {
  const matching = bindings.filter((binding) => binds(binding, flat));
  return matching.findLast(({ tool }) => tool !== flat.route.tool) ?? matching.at(-1);
}

function describeFsm({ fsm }: Registration): Manifest['fsm'] {
  if (!fsm?.bindings?.length) return undefined;
  const { initial, states } = fsm.config;
  return {
    initial,
    transitions: Object.fromEntries(Object.entries(states).map(([state, { on = {} }]) => [state, on])),
  };
}

function describeCredentials({ credentials = {} }: Registration): Manifest['credentials'] {
  return Object.fromEntries(
    Object.entries(credentials).map(([key, { label, description, type = 'string', required = true, sensitive }]) => [
      key,
      { label, description, type, required, sensitive: isSensitive({ type, sensitive }) },
    ]),
  );
}

function listWarnings({ tools: grouped, fsm }: Registration, tools: FlatTool[]): string[] {
  const warnings = [PUBLISHED_WARNING];
  if (fsm && !fsm.bindings?.length) {
    warnings.push('The state machine gates no tool: the published CLI leaves out what .bindState() declares.');
  }
  for (const binding of fsm?.bindings ?? []) {
    if (tools.some((flat) => binds(binding, flat))) continue;
    warnings.push(`The state machine is bound to ${quote(binding.tool)}, which is not a tool. It gates nothing there.`);
  }
  const callable = new Set(tools.map(({ route }) => route.tool));
  for (const { name, definition } of grouped.filter((tool) => !callable.has(tool.name))) {
    const parameter = quote(definition.inputSchema.required?.[0] ?? 'action');
    warnings.push(
      `The tool ${quote(name)} is left out: the published CLI cannot call a tool that has its own parameter ${parameter}. Rename that parameter, or deploy with Fusegate's CLI.`,
    );
  }
  return warnings.slice(0, MAX_WARNINGS);
}

export function adapt(registration: Registration): Connector {
  const fsm = describeFsm(registration);
  const tools = registration.tools.flatMap(flatten).map((flat) => {
    const binding = findBinding(registration.fsm?.bindings ?? [], flat);
    return { ...flat, states: binding?.states, event: binding?.event };
  });
  const prompts = (registration.prompts ?? []).map((prompt) => ({
    id: prompt.name,
    listing: { ...prompt, name: toListedName(prompt.name) },
  }));
  const toolsByName = byName(tools);
  const promptsByName = byName(prompts);
  let runWithState: ReturnType<typeof withSavedState> | undefined;

  function underState(channel: CallChannel, run: () => Promise<CallResult>): Promise<CallResult> {
    const state = findState();
    return state ? (runWithState ??= withSavedState(state))(channel, run) : run();
  }

  async function callTool({ params, principal }: ToolCall, channel: CallChannel): Promise<CallResult> {
    const tool = toolsByName.get(params.name);
    if (!tool) return failTool(`There is no tool named ${quote(params.name)}.`);
    const run = (): Promise<CallResult> => underState(channel, () => dispatch(tool, params.arguments));
    const { listing, states, event } = tool;
    if (!fsm || !states) return await run();
    return await runUnderFsm({ fsm, tool: listing.name, states, event }, { channel, principal }, run);
  }

  /** The bundle would report these failures as an ordinary message. */
  async function callPrompt({ params }: PromptCall, channel: CallChannel): Promise<CallResult> {
    const refuse = (message: string): CallResult => ({ error: { code: -32602, message } });
    const prompt = promptsByName.get(params.name);
    if (!prompt) return refuse(`There is no prompt named ${quote(params.name)}.`);
    const missing = prompt.listing.arguments?.find(
      ({ name, required }) => required && !Object.hasOwn(params.arguments, name),
    );
    if (missing) return refuse(`The prompt needs the argument ${quote(missing.name)}.`);
    return await underState(channel, () => getPrompt(prompt.id, params.arguments));
  }

  return {
    manifest: {
      name: registration.serverName,
      version: registration.version ?? '1.0.0',
      tools: tools.map(({ id, listing, states, event }) => ({
        id,
        listing,
        states,
        behavior: event ? { event } : undefined,
      })),
      prompts: prompts.length > 0 ? prompts : undefined,
      fsm,
      credentials: describeCredentials(registration),
      warnings: listWarnings(registration, tools),
    },
    handle(call, channel) {
      if (call.method === 'tools/call') return callTool(call, channel);
      if (call.method === 'prompts/get') return callPrompt(call, channel);
      if (call.method === 'completion/complete') return Promise.resolve({ completion: { values: [] } });
      return Promise.resolve({ error: { code: -32601, message: 'Method not found' } });
    },
  };
}
