import { SCRIPT_NAME } from './guest.ts';
import { MAX_TEXT_CHARS } from './records.ts';

const MAX_STACK_FRAMES = 5;

/** An error's name and message, then the top stack frames that lie in the connector. */
export function describeError(error: unknown): string {
  try {
    const stack = error instanceof Error ? String(error.stack) : '';
    const frames = stack.split('\n').filter((line) => /^\s+at /.test(line) && line.includes(`${SCRIPT_NAME}:`));
    return [String(error), ...frames.slice(0, MAX_STACK_FRAMES)].join('\n').slice(0, MAX_TEXT_CHARS);
  } catch {
    return 'A value that cannot be printed was thrown.';
  }
}

export function withoutStack(description: string): string {
  return description.replace(/\n[ \t]+at .*/g, '');
}
