// The shapes that a connector may answer in. Only the fields named here pass: the others, such as `resultType` and
// `_meta`, are the gateway's to set.
import {
  isRecord,
  LOG_SEVERITIES,
  type Call,
  type CallFailure,
  type CallNotice,
  type InputRequired,
} from '@fusegate/sdk/contracts';
import { INTERNAL_ERROR, specTypeSchemas } from '@modelcontextprotocol/server';
import * as z from 'zod';

export const MAX_INPUT_REQUESTS = 16;
export const MAX_REQUEST_STATE_CHARS = 256 * 1024;
/** Invalid parameters, a missing capability, a missing resource, and a URL that the user must visit first. */
const PASSED_ERROR_CODES = [-32602, -32021, -32002, -32042];

export interface Completed {
  result: { isError?: boolean; [field: string]: unknown };
}

export type Answer = Completed | Pick<InputRequired, 'inputRequests' | 'requestState'> | CallFailure;

/** The first field is required: the protocol's schemas would fill it in, and pass any object off as an empty success. */
const RESULTS = {
  'tools/call': { schema: specTypeSchemas.CallToolResult, fields: ['content', 'structuredContent', 'isError'] },
  'prompts/get': { schema: specTypeSchemas.GetPromptResult, fields: ['messages', 'description'] },
  'resources/read': { schema: specTypeSchemas.ReadResourceResult, fields: ['contents'] },
  'completion/complete': { schema: specTypeSchemas.CompleteResult, fields: ['completion'] },
} as const;

const INPUT_REQUESTS = {
  'elicitation/create': specTypeSchemas.ElicitRequest,
  'sampling/createMessage': specTypeSchemas.CreateMessageRequest,
  'roots/list': specTypeSchemas.ListRootsRequest,
};

export const inputRequestSchema = z
  .object({
    method: z.enum(['elicitation/create', 'sampling/createMessage', 'roots/list']),
    params: z.record(z.string(), z.unknown()).optional(),
  })
  .refine((request) => !INPUT_REQUESTS[request.method]['~standard'].validate(request).issues);

const inputRequiredSchema = z.object({
  inputRequests: z
    .record(z.string().max(200), inputRequestSchema)
    .refine((requests) => Object.keys(requests).length <= MAX_INPUT_REQUESTS)
    .default({}),
  requestState: z.string().max(MAX_REQUEST_STATE_CHARS).optional(),
});

const failureSchema = z.object({
  error: z.object({
    code: z.int().transform((code) => (PASSED_ERROR_CODES.includes(code) ? code : INTERNAL_ERROR)),
    message: z.string(),
    data: z.unknown().optional(),
  }),
});

export const noticeSchema: z.ZodType<CallNotice> = z.discriminatedUnion('method', [
  z.object({
    method: z.literal('notifications/progress'),
    params: z.object({ progress: z.number(), total: z.number().optional(), message: z.string().optional() }),
  }),
  z.object({
    method: z.literal('notifications/message'),
    params: z.object({ level: z.enum(LOG_SEVERITIES), logger: z.string().optional(), data: z.unknown() }),
  }),
  z.object({ method: z.literal('notifications/resources/updated'), params: z.object({ uri: z.string().max(2048) }) }),
]);

function isPlainText(block: unknown): boolean {
  return isRecord(block) && block.type === 'text' && typeof block.text === 'string' && Object.keys(block).length === 2;
}

export function readAnswer(method: Call['method'], value: unknown): Answer | undefined {
  if (!isRecord(value)) return undefined;
  if (value.resultType === 'input_required') {
    return method === 'completion/complete' ? undefined : inputRequiredSchema.safeParse(value).data;
  }
  if (value.error !== undefined) return failureSchema.safeParse(value).data;

  // Most results are only text, which needs no schema to tell.
  const { content, structuredContent, isError } = value;
  if (method === 'tools/call' && structuredContent === undefined && (isError === undefined || isError === true)) {
    if (Array.isArray(content) && content.every(isPlainText)) return { result: { content, isError } };
  }

  const { schema, fields } = RESULTS[method];
  const checked = schema['~standard'].validate(value);
  if (checked.issues || value[fields[0]] === undefined) return undefined;
  return { result: Object.fromEntries(fields.map((field) => [field, Reflect.get(checked.value, field)])) };
}
