import { describeError } from '../protocol/describe-error.ts';
import { createLogBudget } from '../protocol/log-budget.ts';
import { FROM_GUEST, LOG_LEVELS, MAX_TEXT_CHARS } from '../protocol/records.ts';
import type { Send } from './outbox.ts';

type Level = (typeof LOG_LEVELS)[number];
type Print = (...values: unknown[]) => void;

function format(value: unknown): string {
  if (value instanceof Error) return describeError(value);
  try {
    return typeof value === 'object' ? JSON.stringify(value) : String(value as string); // String takes any primitive.
  } catch {
    return Object.prototype.toString.call(value);
  }
}

/** Methods not named here, such as `group` and `time`, stay as V8 has them, and print nothing. */
export function createConsole(linesPerSecond: number, send: Send): object {
  const spend = createLogBudget(linesPerSecond);
  function printer(level: Level): Print {
    return (...values) => {
      const left = spend();
      if (left < -1) return;
      const line =
        left < 0 ? `Console output past ${linesPerSecond} lines a second is dropped.` : values.map(format).join(' ');
      send(FROM_GUEST.log, LOG_LEVELS.indexOf(left < 0 ? 'warn' : level), line.slice(0, MAX_TEXT_CHARS));
    };
  }
  const info = printer('info');
  const debug = printer('debug');
  return {
    ...console,
    log: info,
    info,
    dir: info,
    table: info,
    debug,
    trace: debug,
    warn: printer('warn'),
    error: printer('error'),
  };
}
