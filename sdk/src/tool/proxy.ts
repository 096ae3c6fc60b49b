import { ToolError } from '../response/tool-error.ts';
import { leavesItsPlace } from '../rest/path.ts';
import { isRecord } from '../values.ts';
import type { ToolSpec } from './tool.ts';
import type { Arguments } from './validation.ts';

type Method = 'get' | 'post' | 'put' | 'patch' | 'delete';

/** What `.proxy` expects at `ctx.client`. It needs only the methods that its tools use. */
export type ProxyClient = Partial<Record<Method, (path: string, params: Arguments) => unknown>>;

/** See `ToolBuilder.proxy`. */
export interface ProxyOptions {
  /** GET for a read-only tool and POST for any other, unless set. */
  method?: Method | Uppercase<Method>;
  /** Whether a reply of the form `{ data }` gives its `data`. True unless set. */
  unwrap?: boolean;
}

/** The colon of `jobs:cancel` starts no parameter. */
const PATH_PARAMETER = /(?<!\w):([A-Za-z_]\w*)/g;

export function compileProxy(
  { id, annotations, parameters, models }: Omit<ToolSpec, 'handler'>,
  path: string,
  { method = annotations.readOnlyHint ? 'GET' : 'POST', unwrap = true }: ProxyOptions,
): Pick<ToolSpec, 'handler' | 'proxy'> {
  const inPath = Array.from(path.matchAll(PATH_PARAMETER), ([, name]) => name);
  const undeclared = inPath.find((name) => !parameters.some((parameter) => parameter.name === name));
  if (undeclared) throw new TypeError(`Tool "${id}": the path needs a parameter named "${undeclared}".`);
  const verb = method.toLowerCase();

  async function handler(input: Arguments, { client }: { client?: unknown }): Promise<unknown> {
    // Some HTTP clients are functions with methods.
    const send: unknown = Object(client)[verb];
    if (typeof send !== 'function') {
      throw new ToolError('MISSING_CLIENT', `"${id}" needs ctx.client.${verb}(), which the context lacks.`).suggest(
        "The connector's author must return a client from contextFactory. Calling again will not help until then.",
      );
    }
    const filled = path.replace(PATH_PARAMETER, (_match, name: string) => toSegment(name, input[name]));
    const rest = Object.fromEntries(Object.entries(input).filter(([name]) => !inPath.includes(name)));
    const params = models.reduce((renamed, model) => model.toApi(renamed), rest);
    const reply: unknown = await send.call(client, filled, params);
    return unwrap && isRecord(reply) && 'data' in reply ? reply.data : reply;
  }
  return { handler, proxy: `${method.toUpperCase()} ${path}` };
}

function toSegment(name: string, value: unknown): string {
  const text = ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : '';
  const segment = encodeURIComponent(text.toWellFormed());
  if (!leavesItsPlace(segment)) return segment;
  throw new ToolError(
    'INVALID_PATH_VALUE',
    `"${name}" cannot be empty, "." or "..", nor lead through one of those.`,
  ).suggest('Nothing was run. Send a real identifier.');
}
