import { isRecord, toJsonForm } from '../values.ts';
import type { Reader } from './reader.ts';

/** The text that replaces a masked value, or a function that makes it. */
export type Censor = string | ((value: unknown) => string);

/**
 * Masks what the paths match in a copy of an item. A path that could be read two ways masks both: it passes through an
 * array with or without `[*]`, and a leading `*` may stand for the item's own place in a list.
 */
export function compileRedaction(paths: readonly string[], censor: Censor): Reader {
  const parsed = paths.flatMap((path) => {
    const steps = path.split(/[.[\]"']+/).filter(Boolean);
    if (steps.length === 0) throw new TypeError('A path to redact cannot be empty.');
    return steps[0] === '*' && steps.length > 1 ? [steps, steps.slice(1)] : [steps];
  });

  function redact(original: unknown, rest: string[][]): unknown {
    if (rest.length === 0 || original === undefined || original === null) return original;
    if (rest.some((steps) => steps.length === 0)) return typeof censor === 'string' ? censor : censor(original);
    const value = toJsonForm(original);
    const below = (key: string): string[][] =>
      rest.filter(([step]) => step === key || step === '*').map((steps) => steps.slice(1));

    if (Array.isArray(value)) {
      const named = rest.filter(([step]) => step !== '*');
      return value.map((item, index) => redact(item, [...below(String(index)), ...named]));
    }
    if (!isRecord(value)) return original;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, redact(inner, below(key))]));
  }

  return (item) => redact(item, parsed);
}
