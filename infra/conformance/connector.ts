// The tools, prompts and resources that the official suite calls, under the names that it requires.
import {
  content,
  definePrompt,
  defineResource,
  initMCPFusion,
  PromptMessage,
  requireCredential,
  respond,
  startServer,
  type McpCall,
  type Tool,
} from '@mcpfusion/core';
import { REVISION } from './revision.ts';

const f = initMCPFusion();
const PNG = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a);
const image = content.image(PNG, 'image/png');
const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 50));

function tool(name: string, run: (mcp: McpCall) => unknown): Tool {
  return f.query(`test_${name}`).handle((_input, { mcp }) => run(mcp));
}

function askFor(
  mcp: McpCall,
  key: string,
  properties: Record<string, object>,
  message = 'Fill this in',
): Promise<object> {
  return mcp.elicit(key, { message, requestedSchema: { type: 'object', properties } });
}

function askModel(mcp: McpCall, key: string, text = 'Say something'): Promise<object> {
  return mcp.sample(key, { messages: [PromptMessage.user(text)], maxTokens: 100 });
}

const text = { type: 'string' };
const askName = (mcp: McpCall): Promise<object> => askFor(mcp, 'user_name', { name: text });
const askConsent = (mcp: McpCall): Promise<object> => askFor(mcp, 'confirm', { ok: { type: 'boolean' } });
const titled = (...values: string[]): object[] => values.map((value) => ({ const: value, title: value.toUpperCase() }));
const OPTIONS = ['option1', 'option2', 'option3'];

async function logThrice(mcp: McpCall): Promise<void> {
  for (const step of ['begun', 'halfway', 'done']) {
    mcp.log('info', step);
    await pause();
  }
}

/** Lists change only with a deployment, so the runner offers a hook that activates the other revision. */
async function redeploy(): Promise<void> {
  await fetch(requireCredential('REDEPLOY_URL'), { method: 'POST' });
}

const registry = f.registry();
registry.registerAll(
  tool(`revision_${REVISION}`, () => REVISION),
  tool('simple_text', () => 'Some text'),
  tool('image_content', () => respond(image)),
  tool('audio_content', () => respond(content.audio(btoa('RIFF'), 'audio/wav'))),
  tool('embedded_resource', () => respond(content.resource('test://embedded-resource', 'Inside', 'text/plain'))),
  tool('multiple_content_types', () =>
    respond('Three kinds', image, content.resource('test://mixed', '{}', 'application/json')),
  ),
  tool('error_handling', () => f.error('Expected', 'This tool always fails.')),
  tool('tool_with_logging', logThrice),
  tool('logging_tool', logThrice),
  tool('tool_with_progress', async (mcp) => {
    for (const progress of [0, 50, 100]) {
      mcp.progress(progress, 100);
      await pause();
    }
  }),
  tool('trigger_tool_change', redeploy),
  tool('trigger_prompt_change', redeploy),
  f
    .query('test_sampling')
    .withString('prompt')
    .handle(({ prompt }, { mcp }) => askModel(mcp, 'reply', prompt)),
  f
    .query('test_elicitation')
    .withString('message')
    .handle(({ message }, { mcp }) => askFor(mcp, 'user', { username: text, email: text }, message)),
  tool('elicitation_sep1034_defaults', (mcp) =>
    askFor(mcp, 'defaults', {
      name: { ...text, default: 'John Doe' },
      age: { type: 'integer', default: 30 },
      score: { type: 'number', default: 95.5 },
      status: { ...text, enum: ['active', 'inactive', 'pending'], default: 'active' },
      verified: { type: 'boolean', default: true },
    }),
  ),
  tool('elicitation_sep1330_enums', (mcp) =>
    askFor(mcp, 'enums', {
      untitledSingle: { ...text, enum: OPTIONS },
      titledSingle: { ...text, oneOf: titled('value1', 'value2') },
      legacyEnum: { ...text, enum: ['opt1', 'opt2'], enumNames: ['One', 'Two'] },
      untitledMulti: { type: 'array', items: { ...text, enum: OPTIONS } },
      titledMulti: { type: 'array', items: { anyOf: titled('value1', 'value2') } },
    }),
  ),
  tool('missing_capability', (mcp) => askModel(mcp, 'reply')),
  tool('streaming_elicitation', askName),
  tool('input_required_result_elicitation', askName),
  tool('input_required_result_sampling', (mcp) => askModel(mcp, 'capital_question')),
  tool('input_required_result_list_roots', (mcp) => mcp.roots('client_roots')),
  tool('input_required_result_request_state', (mcp) => askConsent(mcp).then(() => 'state-ok')),
  tool('input_required_result_tampered_state', askConsent),
  tool('input_required_result_multiple_inputs', (mcp) =>
    Promise.all([askName(mcp), askModel(mcp, 'greeting'), mcp.roots('client_roots')]),
  ),
  tool('input_required_result_multi_round', async (mcp) => [
    await askFor(mcp, 'step1', { name: text }),
    await askFor(mcp, 'step2', { color: text }),
  ]),
  tool('input_required_result_capabilities', (mcp) =>
    mcp.capabilities?.elicitation ? askName(mcp) : askModel(mcp, 'greeting'),
  ),
);

const say = (
  ...bodies: Parameters<typeof PromptMessage.user>[0][]
): { messages: ReturnType<typeof PromptMessage.user>[] } => ({
  messages: bodies.map((body) => PromptMessage.user(body)),
});
const description = 'For the conformance suite';

void startServer({
  name: 'conformance',
  registry,
  credentials: { REDEPLOY_URL: { label: 'The hook that swaps deployments', type: 'url' } },
  prompts: [
    definePrompt(`revision_${REVISION}`, { description, handler: () => say(String(REVISION)) }),
    definePrompt('test_simple_prompt', { description, handler: () => say('Hello') }),
    definePrompt('test_prompt_with_arguments', {
      description,
      args: { arg1: 'string', arg2: 'string' },
      handler: (_ctx, { arg1, arg2 }) => say(`${arg1} ${arg2}`),
    }),
    definePrompt('test_prompt_with_embedded_resource', {
      description,
      args: { resourceUri: 'string' },
      handler: (_ctx, { resourceUri }) => say(content.resource(resourceUri, 'Inside', 'text/plain'), 'Read it'),
    }),
    definePrompt('test_prompt_with_image', { description, handler: () => say(image, 'Look at it') }),
    definePrompt('test_input_required_result_prompt', {
      description,
      handler: async ({ mcp }) => say(JSON.stringify(await askFor(mcp, 'user_context', { context: text }))),
    }),
  ],
  resources: [
    defineResource('text', { uri: 'test://static-text', description, mimeType: 'text/plain', handler: () => 'Plain' }),
    defineResource('binary', { uri: 'test://static-binary', description, mimeType: 'image/png', handler: () => PNG }),
    defineResource('watched', { uri: 'test://watched-resource', description, handler: () => 'Watched' }),
    defineResource('template', { uri: 'test://template/{id}/data', description, handler: (_ctx, { id }) => ({ id }) }),
  ],
});
