// The globals that a published bundle defines once it has registered, and what may come out of them.
import type { CallResult, StateAccess } from '@fusegate/sdk/contracts';
import { describeError, withoutStack } from '../../protocol/describe-error.ts';
import { memberOf } from '../../protocol/member-of.ts';
import type { FlatTool } from './flatten.ts';

interface EntryPoints {
  __vinkius_edge_dispatch(tool: string, args: Record<string, unknown>): Promise<string>;
  __vinkius_edge_prompt_get(name: string, args: Record<string, string>): Promise<unknown>;
  __vinkius_edge_getState?: StateAccess['read'];
  __vinkius_edge_setState?: StateAccess['write'];
}

// A bundle that lacks one of them fails its own calls.
const bundle = globalThis as unknown as EntryPoints;

/** A frame ends with its line, or with the markup that the bundle wrapped the stack in. */
const STACK_FRAME = /\n[ \t]+at (?:(?!<\/).)*/g;

export function failTool(text: string): CallResult {
  return { content: [{ type: 'text', text }], isError: true };
}

/** A throw is answered like any failure of the author's code. Left as a rejection, it would cost the isolate. */
function describeThrow(error: unknown): string {
  return `The connector failed: ${withoutStack(describeError(error))}`;
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** The gateway checks each block, and masks secrets. */
export async function dispatch({ route }: FlatTool, args: Record<string, unknown>): Promise<CallResult> {
  try {
    // The discriminator comes last, so that a caller cannot reach an action that it was not granted.
    return toToolResult(
      parse(await bundle.__vinkius_edge_dispatch(route.tool, { ...args, [route.discriminator]: route.action })),
    );
  } catch (error) {
    return failTool(describeThrow(error));
  }
}

function toToolResult(result: unknown): CallResult {
  if (memberOf(result, 'isInputRequired')) {
    return failTool(
      "The tool needs to ask for input, which a bundle of the published CLI cannot do. Its author must deploy it with Fusegate's CLI.",
    );
  }
  const content = memberOf(result, 'content');
  if (!Array.isArray(content)) return failTool('The tool ran, but gave no MCP result. Its author must fix this.');
  const isError = memberOf(result, 'isError') ? true : undefined;
  for (const block of isError ? content : []) {
    if (typeof block?.text === 'string') block.text = block.text.replace(STACK_FRAME, '');
  }
  // As unchecked as any connector's, until the gateway has seen it.
  const structuredContent = memberOf(result, 'structuredContent') as Record<string, unknown> | undefined;
  return { content, isError, structuredContent };
}

export async function getPrompt(name: string, args: Record<string, string>): Promise<CallResult> {
  const fail = (message: string): CallResult => ({ error: { code: -32603, message } });
  try {
    const result = await bundle.__vinkius_edge_prompt_get(name, args);
    const messages = memberOf(result, 'messages');
    if (!Array.isArray(messages)) return fail('The prompt gave no messages.');
    const description = memberOf(result, 'description');
    return { messages, ...(typeof description === 'string' && { description }) };
  } catch (error) {
    return fail(describeThrow(error));
  }
}

/** Absent unless the connector has the `state` option. */
export function findState(): StateAccess | undefined {
  const { __vinkius_edge_getState: read, __vinkius_edge_setState: write } = bundle;
  return read && write ? { read, write } : undefined;
}
