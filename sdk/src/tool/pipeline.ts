// One tool's path through a call: validate, build the context, run the handler, present, cap. It is compiled once per
// tool and never rejects. It chains promises by hand, as a handler that returns at once should cost no extra turn.
import type { Principal, ToolCall } from '../contracts/connector.ts';
import { capBytes } from '../response/egress.ts';
import { toJson } from '../response/markup.ts';
import { textResponse, ToolResponse } from '../response/response.ts';
import { ToolError, toolError } from '../response/tool-error.ts';
import { isRecord, isThenable } from '../values.ts';
import { limitConcurrency } from './concurrency.ts';
import { compileValidator } from './parameters.ts';
import type { ToolSpec } from './tool.ts';

/** Makes the author's part of a call's context. */
export type ContextFactory<Ctx = unknown> = (call: { callId: string; principal: Principal }) => Ctx | Promise<Ctx>;

export type Pipeline = (call: ToolCall) => ToolResponse | Promise<ToolResponse>;

const ONE_AT_A_TIME = { maxActive: 1, maxQueue: 1000 };

export function compilePipeline(spec: ToolSpec, contextFactory: ContextFactory | undefined): Pipeline {
  const { id, verb, presenter, maxEgressBytes } = spec;
  const action = id.includes('.') ? id.replace('.', '/') : `${id}/default`;
  const validate = compileValidator(action, spec.parameters);
  const handler = verb === 'mutation' ? limitConcurrency(spec.handler, ONE_AT_A_TIME) : spec.handler;

  const cap = (response: ToolResponse): ToolResponse =>
    maxEgressBytes === undefined ? response : capBytes(response, maxEgressBytes);

  const fail = (error: unknown): ToolResponse => cap(isBuilt(error) ? error.build() : crashed(error, action, verb));

  function present(value: unknown, ctx: object): ToolResponse {
    if (isBuilt(value)) return value.build();
    if (value === undefined || value === null || value === '') return textResponse('OK');
    if (presenter) return presenter.make(value, ctx);
    return textResponse(typeof value === 'string' ? value : toJson(value));
  }

  function answer(value: unknown, ctx: object): ToolResponse {
    try {
      return cap(present(value, ctx));
    } catch (error) {
      return fail(error);
    }
  }

  function run(call: ToolCall, base: unknown): ToolResponse | Promise<ToolResponse> {
    const ctx = freshContext(base, call.principal);
    const value = handler(call.params.arguments, ctx);
    return isThenable(value)
      ? Promise.resolve(value).then((settled) => answer(settled, ctx), fail)
      : answer(value, ctx);
  }

  return (call) => {
    try {
      const invalid = validate(call.params.arguments);
      if (invalid) return cap(invalid);
      const base = contextFactory?.({ callId: call.callId, principal: call.principal });
      if (!isThenable(base)) return run(call, base);
      return Promise.resolve(base)
        .then((settled) => run(call, settled))
        .catch(fail);
    } catch (error) {
      return fail(error);
    }
  };
}

function isBuilt(value: unknown): value is ToolResponse | ToolError {
  return value instanceof ToolResponse || value instanceof ToolError;
}

/** A copy, so that calls share nothing even when the factory hands each the same object. */
function freshContext(base: unknown, principal: Principal): object {
  if (!isRecord(base)) return { principal };
  const prototype: object | null = Object.getPrototypeOf(base);
  const ctx = { ...base, principal };
  return prototype === Object.prototype ? ctx : Object.setPrototypeOf(ctx, prototype);
}

function crashed(error: unknown, action: string, verb: ToolSpec['verb']): ToolResponse {
  console.error(`[${action}]`, error);
  const text = isRecord(error) ? error.message : error;
  const message = typeof text === 'string' && text !== '' ? text : 'The tool failed without a message.';
  return toolError('INTERNAL_ERROR', {
    // Wrapped errors often quote the stack of their cause.
    message: `[${action}] ${message.replace(/\r?\n[ \t]+at .*/g, '')}`,
    suggestion:
      verb === 'query'
        ? 'Try again only if the message points to a passing fault. Otherwise report it to the user.'
        : 'The call may have taken effect. Check the current state before you repeat it.',
  });
}
