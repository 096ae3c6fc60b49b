import { isRecord } from '../values.ts';
import { ui, type UiBlock } from './ui.ts';

const MAX_NAMED_FIELDS = 5;

/** Cuts each array below the top level to `max` items, in a copy. Gives the notice too, if anything was cut. */
export function limitNested(data: unknown, max: number): { kept: unknown; notice: UiBlock | undefined } {
  const cuts = new Map<string, { shown: number; hidden: number }>();

  function cut(value: unknown, path: string): unknown {
    if (Array.isArray(value)) {
      if (value.length > max) {
        const { shown = 0, hidden = 0 } = cuts.get(path) ?? {};
        cuts.set(path, { shown: shown + max, hidden: hidden + value.length - max });
      }
      return value.slice(0, max).map((item) => cut(item, path));
    }
    // An object with `toJSON` decides for itself what it shows.
    if (!isRecord(value) || typeof value.toJSON === 'function') return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [key, cut(inner, path ? `${path}.${key}` : key)]),
    );
  }

  const kept = Array.isArray(data) ? data.map((item) => cut(item, '')) : cut(data, '');
  if (cuts.size === 0) return { kept, notice: undefined };
  const fields = [...cuts]
    .slice(0, MAX_NAMED_FIELDS)
    .map(([path, { shown, hidden }]) => `${path || 'items'}: ${shown} shown, ${hidden} hidden`);
  if (cuts.size > MAX_NAMED_FIELDS) fields.push('and others');
  return { kept, notice: ui.summary(`Lists were cut (${fields.join('; ')}). Narrow the request to see the others.`) };
}
