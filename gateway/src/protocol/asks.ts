import { isRecord } from '@fusegate/sdk/contracts';
import { INVALID_PARAMS } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Ask } from '../resolve.ts';
import type { ProtocolFailure } from './errors.ts';
import type { McpRequest } from './parse.ts';

export const MAX_NAME_CHARS = 128;
const name = z.string().max(MAX_NAME_CHARS);
export const uriSchema = z.string().max(2048);
// `z.record` would describe every one of a body's wrong entries, which takes most of a second.
const texts = z.custom<Record<string, string>>(
  (value) => isRecord(value) && Object.values(value).every((item) => typeof item === 'string'),
);

const promptSchema = z.object({ name, arguments: texts.nullish() });
const resourceSchema = z.object({ uri: uriSchema });
const completionSchema = z.object({
  ref: z.union([
    z.object({ type: z.literal('ref/prompt'), name }),
    z.object({ type: z.literal('ref/resource'), uri: uriSchema }),
  ]),
  argument: z.object({ name, value: z.string() }),
  context: z.object({ arguments: texts.optional() }).optional(),
});

export function invalidParams(message: string): ProtocolFailure {
  return { status: 200, code: INVALID_PARAMS, message };
}

/** Nothing for a method that runs no code. */
export function readAsk({ method, params }: McpRequest): Ask | ProtocolFailure | undefined {
  switch (method) {
    case 'tools/call': {
      // Checked, not copied: the connector must see every key that was sent.
      const [key, sent] = [params.name, params.arguments ?? {}];
      if (typeof key === 'string' && key.length <= MAX_NAME_CHARS && isRecord(sent))
        return { method, key, arguments: sent };
      return invalidParams(
        `tools/call takes "name", of at most ${MAX_NAME_CHARS} characters, and "arguments", an object.`,
      );
    }
    case 'prompts/get': {
      const { data } = promptSchema.safeParse(params);
      if (data) return { method, key: data.name, arguments: data.arguments ?? {} };
      return invalidParams('prompts/get takes "name" and "arguments", an object of strings.');
    }
    case 'resources/read': {
      const { data } = resourceSchema.safeParse(params);
      return data
        ? { method, key: data.uri }
        : invalidParams('resources/read takes "uri", of at most 2048 characters.');
    }
    case 'completion/complete': {
      const { data } = completionSchema.safeParse(params);
      if (!data) return invalidParams('completion/complete takes "ref" and "argument".');
      const { ref, argument, context } = data;
      const subject =
        'uri' in ref ? ({ of: 'template', key: ref.uri } as const) : ({ of: 'prompt', key: ref.name } as const);
      return { method, ...subject, argument, arguments: context?.arguments ?? {} };
    }
    default:
      return undefined;
  }
}
