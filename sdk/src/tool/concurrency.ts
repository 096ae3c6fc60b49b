import { toolError } from '../response/tool-error.ts';

type Step<Input, Ctx> = (input: Input, ctx: Ctx) => unknown;

/** Lets `maxActive` calls of `step` run at once, in order of arrival, and turns away those past `maxQueue` waiting. */
export function limitConcurrency<Input, Ctx>(
  step: Step<Input, Ctx>,
  { maxActive, maxQueue }: { maxActive: number; maxQueue: number },
): Step<Input, Ctx> {
  const waiting: (() => void)[] = [];
  let active = 0;

  return async (input, ctx) => {
    if (active < maxActive) active++;
    else if (waiting.length < maxQueue) await new Promise<void>((resolve) => waiting.push(resolve));
    else {
      return toolError('SERVER_BUSY', {
        message: 'Too many calls of this tool are waiting.',
        suggestion: 'Nothing was run. Wait for your other calls to finish, then try again.',
      });
    }
    try {
      return await step(input, ctx);
    } finally {
      // The slot passes straight to the next in line, so that a newcomer cannot overtake it.
      const next = waiting.shift();
      if (next) next();
      else active--;
    }
  };
}
