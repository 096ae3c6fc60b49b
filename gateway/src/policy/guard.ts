// A result is outside data: the code that made it may be hostile. What leaves here has been parsed, checked and
// masked, and the caller serialises it anew, so no byte of a guest's reaches a client unread.
import { Fault } from '@fusegate/sdk/contracts';
import { specTypeSchemas, type CallToolResult } from '@modelcontextprotocol/server';
import { nestsDeeperThan } from '../nesting.ts';

export const MAX_RESULT_LEVELS = 100;

function maskStrings(value: unknown, mask: (text: string) => string): unknown {
  if (typeof value === 'string') return mask(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => maskStrings(item, mask));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [mask(key), maskStrings(item, mask)]));
}

function invalid(problem: string): Fault {
  return new Fault('result_invalid', `The tool ran, but its result ${problem}. Its author must fix this.`);
}

/** The sandbox has already capped the size of `json`. */
export function guardResult(json: string, mask: ((text: string) => string) | undefined): CallToolResult {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw invalid('is not JSON');
  }
  if (nestsDeeperThan(value, MAX_RESULT_LEVELS)) throw invalid(`nests deeper than ${MAX_RESULT_LEVELS} levels`);
  // The protocol's schema would fill in a missing `content`, and pass any object off as an empty success.
  if (typeof value !== 'object' || value === null || !('content' in value)) throw invalid('has no "content"');

  const checked = specTypeSchemas.CallToolResult['~standard'].validate(mask ? maskStrings(value, mask) : value);
  if (checked.issues) throw invalid('is not an MCP tool result');
  // Only these fields pass: the others, such as `resultType` and `_meta`, are the gateway's to set.
  const { content, structuredContent, isError } = checked.value;
  return { content, structuredContent, isError };
}
