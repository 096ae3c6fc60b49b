// What every call of a tool, prompt or resource goes through once its arguments are valid: a fresh context, the
// middleware, the last step. It never rejects. Promises are chained by hand, so that a handler which returns at once
// costs no extra turn.
import type { Call, CallChannel, CallFailure, CallResult, InputRequired } from '../contracts/connector.ts';
import { compileChain, type Step } from '../middleware/chain.ts';
import type { Middleware } from '../middleware/middleware.ts';
import { textsOf } from '../response/read.ts';
import { ToolResponse } from '../response/response.ts';
import { isBuilt, toolError } from '../response/tool-error.ts';
import { andThen, isRecord, isThenable, type Eventually } from '../values.ts';
import { createContext, McpCall, type ContextFactory } from './context.ts';
import type { Arguments } from './validation.ts';

/** What a server adds to each of its tools, prompts and resources. */
export interface ServerScope {
  middleware?: readonly Middleware[];
  contextFactory?: ContextFactory | undefined;
}

/** What a run needs to know of its tool, prompt or resource. */
export interface Runnable {
  id: string;
  middleware: readonly Middleware[];
  readOnly: boolean;
}

export type Outcome = ToolResponse | InputRequired | CallFailure;
export type Run = (call: Call, channel: CallChannel, args: Arguments) => Eventually<Outcome>;

export function compileRun(entry: Runnable, { middleware = [], contextFactory }: ServerScope, last: Step): Run {
  const chain = compileChain([...middleware, ...entry.middleware], last);

  return (call, channel, args) => {
    const mcp = new McpCall(entry.id, call, channel);
    const finish = (response: ToolResponse): Outcome => McpCall.interruptionOf(mcp) ?? response;
    const fail = (error: unknown): Outcome => McpCall.interruptionOf(mcp) ?? toFailure(error, entry);
    try {
      const base = contextFactory?.({ callId: call.callId, principal: call.principal, headers: call.headers ?? {} });
      const response = andThen(base, (settled) => {
        // A refusal that is returned counts as much as one that is thrown.
        if (isBuilt(settled) || settled instanceof Error) throw settled;
        return chain(createContext(settled, call, mcp), args);
      });
      return isThenable(response) ? response.then(finish, fail) : finish(response);
    } catch (error) {
      return fail(error);
    }
  };
}

/** `tool/action`, as errors name a tool. */
export function actionPath(id: string): string {
  return id.includes('.') ? id.replace('.', '/') : `${id}/default`;
}

/** The answer for whatever was thrown. */
export function toFailure(error: unknown, { id, readOnly }: Pick<Runnable, 'id' | 'readOnly'>): ToolResponse {
  if (isBuilt(error)) return error.build();
  const action = actionPath(id);
  console.error(`[${action}]`, error);
  const text = isRecord(error) ? error.message : error;
  const message = typeof text === 'string' && text !== '' ? text : 'The tool failed without a message.';
  return toolError('INTERNAL_ERROR', {
    // Wrapped errors often quote the stack of their cause.
    message: `[${action}] ${message.replace(/\r?\n[ \t]+at .*/g, '')}`,
    suggestion: readOnly
      ? 'Try again only if the message points to a passing fault. Otherwise report it to the user.'
      : 'The call may have taken effect. Check the current state before you repeat it.',
  });
}

export const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

/** Prompts, resources and completions have no `isError`, so their errors travel as JSON-RPC errors. */
export function toResult(outcome: Outcome, convert: (response: ToolResponse) => CallResult): CallResult {
  if (!(outcome instanceof ToolResponse)) return outcome;
  return outcome.isError ? toCallFailure(outcome) : convert(outcome);
}

export function toCallFailure(response: ToolResponse): CallFailure {
  const message = textsOf(response).join('\n');
  return { error: { code: message.startsWith('<validation_error') ? INVALID_PARAMS : INTERNAL_ERROR, message } };
}
