import type { McpCall } from './context.ts';

/** A report of progress, for a handler that is an async generator to yield. */
export function progress(percent: number, message?: string): { percent: number; message?: string } {
  return { percent, message };
}

type Steps = AsyncGenerator<ReturnType<typeof progress>, unknown>;

export function isGenerator(value: unknown): value is Steps {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value && 'next' in value;
}

/** Reports what the generator yields and gives what it returns. A cancelled call stops it at its next `yield`. */
export async function drain(steps: Steps, mcp: McpCall): Promise<unknown> {
  for (let step = await steps.next(); ; step = await steps.next()) {
    if (step.done) return step.value;
    if (mcp.signal.aborted || typeof step.value?.percent !== 'number') {
      await steps.return(undefined);
      throw mcp.signal.reason ?? new TypeError('A handler may yield only progress(percent, message).');
    }
    mcp.progress(step.value.percent, 100, step.value.message);
  }
}
