import type { Step } from '../middleware/chain.ts';
import type { ToolResponse } from '../response/response.ts';
import { error, toolError } from '../response/tool-error.ts';
import { channelOf } from './context.ts';

function busy(): ToolResponse {
  return toolError('SERVER_BUSY', {
    message: 'Too many calls of this tool are running or waiting.',
    suggestion: 'Nothing was run. Wait for your other calls to finish, then try again.',
  });
}

function cancelled(): ToolResponse {
  return error('The call was cancelled before it ran.', 'CANCELLED');
}

/** Runs one call at a time on all of a server's nodes. The host ends the lease with the call, even if that hangs. */
export function oneAtATime(id: string, step: Step): Step {
  const request = { name: `tool:${id}` };
  return (ctx, args) =>
    channelOf(ctx)
      .ask('lease', request)
      .then(
        () => (ctx.mcp.signal.aborted ? cancelled() : step(ctx, args)),
        (cause: unknown) => {
          console.error(`[${id}] No lease.`, cause);
          return busy();
        },
      );
}

/**
 * Lets `maxActive` calls of `step` run at once, in order of arrival, and turns away those past `maxQueue` waiting. A
 * call gives up its place when it is aborted, so that a handler which hangs cannot keep it for good.
 */
export function limitConcurrency({ maxActive, maxQueue }: { maxActive: number; maxQueue: number }, step: Step): Step {
  const active = new Set<() => void>();
  const waiting = new Set<() => void>();

  function leave(place: () => void): void {
    waiting.delete(place);
    const [next] = waiting;
    if (!active.delete(place) || !next) return;
    waiting.delete(next);
    active.add(next);
    next();
  }

  return async (ctx, args) => {
    const { signal } = ctx.mcp;
    if (signal.aborted) return cancelled();
    if (active.size >= maxActive && waiting.size >= maxQueue) return busy();
    let place = (): void => {};
    const turn = new Promise<void>((resolve) => (place = resolve));
    const abort = (): void => {
      leave(place);
      place();
    };
    signal.addEventListener('abort', abort);
    try {
      if (active.size < maxActive) active.add(place);
      else {
        waiting.add(place);
        await turn;
      }
      return signal.aborted ? cancelled() : await step(ctx, args);
    } finally {
      signal.removeEventListener('abort', abort);
      leave(place);
    }
  };
}
