// What a guest may ask of its host. A request is outside data, and never names a tenant or a server.
import { rateLimitSchema } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';

export const ENDED = new Fault('cancelled', 'The call has ended.');

/** PostgreSQL refuses a NUL, and would store every lone surrogate as the same character. */
const storableText = z.string().refine((text) => text.isWellFormed() && !text.includes('\0'), 'must be plain text');
const name = storableText.min(1).max(512);

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const REQUESTS = {
  lease: z.object({ name }),
  loadState: z.object({ key: name }),
  saveState: z.object({
    key: name,
    json: storableText.refine((text) => parseJson(text) !== undefined, 'must be JSON'),
  }),
  admit: z.object({ key: z.string(), ...rateLimitSchema.shape }),
  query: z.object({ credential: name, sql: storableText, params: z.array(z.unknown()).max(65_535) }),
};

export function parseRequest<Schema extends z.ZodType>(schema: Schema, json: string): z.output<Schema> {
  const parsed = schema.safeParse(parseJson(json));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Fault('bad_request', `The request to the host is not valid: ${issue?.path.join('.')} ${issue?.message}.`);
}
