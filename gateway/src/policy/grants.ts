import type { ManifestTool } from '@fusegate/sdk/contracts';

export type Grant = (tool: ManifestTool) => boolean;

/** `*` stands for any run of characters. Matching never backtracks, since tenants write the patterns. */
function compilePattern(pattern: string): (name: string) => boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return (name) => name === first;
  return (name) => {
    if (!name.startsWith(first) || !name.endsWith(last)) return false;
    let at = first.length;
    for (const part of middle) {
      const found = name.indexOf(part, at);
      if (found < 0) return false;
      at = found + part.length;
    }
    return at <= name.length - last.length;
  };
}

export function isReadOnly(tool: ManifestTool): boolean {
  return tool.listing.annotations?.readOnlyHint === true;
}

/** A pattern may name a tool by its dotted or its listed name. No list means every tool; an empty one, none. */
export function compileGrant({ patterns, readOnly }: { patterns: string[] | null; readOnly: boolean }): Grant {
  const matchers = patterns?.map(compilePattern);
  return (tool) =>
    (!readOnly || isReadOnly(tool)) &&
    (!matchers || matchers.some((matches) => matches(tool.id) || matches(tool.listing.name)));
}
