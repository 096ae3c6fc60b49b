import { describeError } from '../protocol/describe-error.ts';
import { createLogBudget } from '../protocol/log-budget.ts';
import { FROM_GUEST, LOG_LEVELS, MAX_TEXT_CHARS } from '../protocol/records.ts';
import type { Send } from './outbox.ts';

type Level = (typeof LOG_LEVELS)[number];
type Print = (...values: unknown[]) => void;

/** What JSON would drop, or refuse. */
function toPrintable(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}n`;
  if (value instanceof Error) return String(value);
  return value instanceof Map || value instanceof Set ? [...value] : value;
}

function format(value: unknown): string {
  if (value instanceof Error) return describeError(value);
  try {
    // String takes any primitive.
    return typeof value === 'object' ? JSON.stringify(value, toPrintable) : String(value as string);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

function formatLine(values: unknown[]): string {
  const [first, ...rest] = values;
  if (typeof first !== 'string' || rest.length === 0) return values.map(format).join(' ');
  const filled = first.replace(/%[%cdfijoOs]/g, (specifier) => {
    if (specifier === '%%') return '%';
    if (rest.length === 0) return specifier;
    const text = format(rest.shift());
    return specifier === '%c' ? '' : text;
  });
  return [filled, ...rest.map(format)].join(' ');
}

/** Methods not named here, such as `group` and `time`, stay as V8 has them, and print nothing. */
export function createConsole(linesPerSecond: number, send: Send): object {
  const spend = createLogBudget(linesPerSecond);
  function printer(level: Level): Print {
    return (...values) => {
      const left = spend();
      if (left < -1) return;
      const line =
        left < 0
          ? `log_limit_exceeded: Console output past ${linesPerSecond} lines a second is dropped.`
          : formatLine(values);
      send(FROM_GUEST.log, LOG_LEVELS.indexOf(left < 0 ? 'warn' : level), line.slice(0, MAX_TEXT_CHARS));
    };
  }
  const info = printer('info');
  const debug = printer('debug');
  const error = printer('error');
  return {
    ...console,
    log: info,
    info,
    dir: info,
    table: info,
    debug,
    trace: debug,
    warn: printer('warn'),
    error,
    assert: (holds: unknown, ...values: unknown[]): void => (holds ? undefined : error('Assertion failed:', ...values)),
  };
}
