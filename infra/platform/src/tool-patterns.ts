import * as z from 'zod';

export const toolPatternSchema = z
  .string()
  .regex(/^[\w.*-]{1,128}$/, 'must be letters, digits, ".", "_", "-" and the wildcard "*"');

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

/** A pattern may use the name that the author wrote (`id`) or the listed one. */
export function compilePatterns(patterns: string[]): (offer: { id: string; name: string }) => boolean {
  const matchers = patterns.map(compilePattern);
  return ({ id, name }) => matchers.some((matches) => matches(id) || matches(name));
}
