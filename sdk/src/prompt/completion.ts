import type { CallChannel, CallResult, CompletionCall } from '../contracts/connector.ts';
import { textsOf } from '../response/read.ts';
import { ToolResponse } from '../response/response.ts';
import { compileRun, toResult, type Runnable, type ServerScope } from '../tool/run.ts';
import type { Eventually } from '../values.ts';

/** Gives the values that could follow what the user has typed. `filled` holds the other arguments so far. */
export type Completer<Ctx> = (typed: string, ctx: Ctx, filled: Record<string, string>) => Eventually<readonly string[]>;

export type Complete = (call: CompletionCall, channel: CallChannel) => Promise<CallResult>;

/** MCP allows no more in one answer. */
const MAX_VALUES = 100;

/** Completions can name a tenant's data, so they run behind the same middleware as their prompt or resource. */
export function compileCompletion(
  entry: Runnable,
  server: ServerScope,
  completers: ReadonlyMap<string, Completer<never>>,
): Complete {
  const runs = new Map(
    Array.from(completers, ([name, complete]) => [
      name,
      compileRun(entry, server, async (ctx, { [name]: typed, ...filled }) => {
        const values: readonly string[] = await Reflect.apply(complete, undefined, [typed, ctx, filled]);
        return new ToolResponse(values.map((text) => ({ type: 'text', text })));
      }),
    ]),
  );

  return async (call, channel) => {
    const { argument, arguments: filled } = call.params;
    const run = runs.get(argument.name);
    const outcome = run
      ? await run(call, channel, { ...filled, [argument.name]: argument.value })
      : new ToolResponse([]);
    return toResult(outcome, (response) => {
      const values = textsOf(response);
      return {
        completion: { values: values.slice(0, MAX_VALUES), total: values.length, hasMore: values.length > MAX_VALUES },
      };
    });
  };
}
