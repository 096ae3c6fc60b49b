// One tool's path through a call, compiled once: validate, build the context, run the middleware, wait for a turn, run
// the handler, present, cap. It never rejects.
import type { CallChannel, ToolCall } from '../contracts/connector.ts';
import type { Step } from '../middleware/chain.ts';
import { capBytes } from '../response/egress.ts';
import { ToolResponse } from '../response/response.ts';
import { andThen, type Eventually } from '../values.ts';
import { compileAnswer } from './answer.ts';
import { limitConcurrency, oneAtATime } from './concurrency.ts';
import { drain, isGenerator } from './progress.ts';
import { actionPath, compileRun, toFailure, type Outcome, type ServerScope } from './run.ts';
import type { ToolSpec } from './tool.ts';
import { compileValidator } from './validation.ts';

export type Pipeline = (call: ToolCall, channel: CallChannel) => Eventually<Outcome>;

export function compilePipeline(spec: ToolSpec, server: ServerScope): Pipeline {
  const { id, annotations, middleware, handler, concurrency, maxEgressBytes } = spec;
  const entry = { id, middleware, readOnly: annotations.readOnlyHint === true };
  const validate = compileValidator(actionPath(id), spec.parameters);
  const answer = compileAnswer(spec);

  let last: Step = (ctx, input) => {
    const value = handler(input, ctx);
    return andThen(isGenerator(value) ? drain(value, ctx.mcp) : value, (settled) => answer(settled, ctx));
  };
  if (annotations.destructiveHint) last = oneAtATime(id, last);
  if (concurrency) last = limitConcurrency(concurrency, last);
  const run = compileRun(entry, server, last);

  const pipeline: Pipeline = (call, channel) => {
    try {
      const input = validate(call.params.arguments);
      return input instanceof ToolResponse ? input : run(call, channel, input);
    } catch (error) {
      return toFailure(error, entry);
    }
  };
  if (maxEgressBytes === undefined) return pipeline;
  const cap = (outcome: Outcome): Outcome =>
    outcome instanceof ToolResponse ? capBytes(outcome, maxEgressBytes) : outcome;
  return (call, channel) => andThen(pipeline(call, channel), cap);
}
