// Reads an API's reply. Nothing in JSON leaves here under a hidden name, whether the contract declares that field or
// not, and whether the reply is a success or an error. Other text, such as XML or CSV, is passed on unsearched.
import { parseExactJson } from '../contracts/exact-json.ts';
import { textResponse } from '../response/response.ts';
import { escapeText } from '../response/markup.ts';
import { ToolError } from '../response/tool-error.ts';
import type { ApiOperation } from './operation.ts';
import { dropKeys } from './secret-names.ts';
import type { Proof } from './security.ts';

const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const MAX_QUOTED_CHARACTERS = 1000;

type IsHidden = (name: string) => boolean;

const FIX_ARGUMENTS = 'Correct the arguments as the message says, then call again.';
const ASK_OWNER = "Ask this server's owner to check its credentials and their rights. Calling again will not help.";

const REFUSALS: Record<number, [code: string, recovery: string]> = {
  400: ['BAD_REQUEST', FIX_ARGUMENTS],
  401: ['UNAUTHORIZED', ASK_OWNER],
  403: ['FORBIDDEN', ASK_OWNER],
  404: ['NOT_FOUND', 'Check the ids in the arguments. Look them up rather than guess.'],
  409: ['CONFLICT', 'Read the current state, then decide whether the change is still needed.'],
  422: ['BAD_REQUEST', FIX_ARGUMENTS],
  429: ['RATE_LIMITED', 'Wait, then call again.'],
};

export function adviseAfterFailure({ method }: ApiOperation): string {
  return method === 'GET' || method === 'HEAD'
    ? 'Try once more later. If it fails again, tell the user.'
    : 'The call may have taken effect. Check the current state before you repeat it.';
}

async function readText(response: Response): Promise<string> {
  const charset = /charset="?(iso-8859-1|windows-1252|utf-16[bl]e)/i.exec(response.headers.get('content-type') ?? '');
  const decoder = new TextDecoder(charset?.[1]);
  const reader = response.body?.getReader();
  let text = '';
  let bytes = 0;
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    bytes += chunk.value.length;
    if (bytes > MAX_REPLY_BYTES) {
      await reader?.cancel();
      throw new ToolError('REPLY_TOO_LARGE', `The API answered ${response.status}, with more than 16 MB.`).suggest(
        'Ask for less, with a filter or a smaller page.',
      );
    }
    text += decoder.decode(chunk.value, { stream: true });
  }
  return text + decoder.decode();
}

/** Gives `undefined` when the text is not JSON, whatever its media type claims. */
function parseJson(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** An API often quotes the key that it refuses. */
function mask(text: string, proofs: Proof[]): string {
  return proofs.reduce(
    (masked, { value }) => masked.replaceAll(value.replace(/^(?:Bearer|Basic) /, ''), '[hidden]'),
    text,
  );
}

function refusal(response: Response, operation: ApiOperation, said: string): ToolError {
  const { status } = response;
  const [code, recovery] =
    REFUSALS[status] ?? (status < 500 ? ['API_REFUSED', FIX_ARGUMENTS] : ['API_FAILED', adviseAfterFailure(operation)]);
  const quoted = said.slice(0, MAX_QUOTED_CHARACTERS).toWellFormed();
  const error = new ToolError(code, `The API answered ${status}${quoted ? `: ${quoted}` : '.'}`);
  if (status === 404 && operation.listedBy) error.actions(operation.listedBy);
  const wait = response.headers.get('retry-after') ?? '';
  const seconds = /^\d+$/.test(wait) ? Number(wait) : Math.ceil((Date.parse(wait) - Date.now()) / 1000);
  if (seconds >= 0) error.retryAfter(seconds);
  return error.suggest(recovery).details({ status });
}

/** Gives data for a Presenter, or a finished response when there is no JSON object or array to present. */
export async function readReply(
  response: Response,
  operation: ApiOperation,
  { isHidden, proofs }: { isHidden: IsHidden; proofs: Proof[] },
): Promise<unknown> {
  const text = await readText(response);
  const json = dropKeys(parseJson(text), isHidden);
  // Broken JSON and JSON lines may hold hidden keys, which cannot be taken out of them.
  const opaque = json === undefined && (/^\s*[[{]\s*["{]/.test(text) || /[\0\uFFFD]/.test(text));
  const type = response.headers.get('content-type') ?? 'no stated type';
  const plain = opaque ? `(content of ${type}, which cannot be shown)` : text;
  if (!response.ok) throw refusal(response, operation, mask(json === undefined ? plain : JSON.stringify(json), proofs));
  if (typeof json === 'object') return json;
  return plain.trim() === '' ? undefined : textResponse(escapeText(plain));
}
