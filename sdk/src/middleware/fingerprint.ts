/** Text in quotes, a property's name, a number, or else any other word, which is not kept: minifying renames those. */
const WORDS = /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<!\.)\.[\w$]+|\d[\w.]*)|[\w$]+|\s+/g;

/**
 * A short mark of what a function's own code does, which stays the same when other code changes the names that a
 * minifier gives it. It tells a reviewer of a change, and is no defence against an author who would hide one.
 */
export function fingerprint(code: (...parameters: never[]) => unknown): string {
  const kept = String(code).replace(WORDS, '$1');
  let mark = 0;
  for (let at = 0; at < kept.length; at++) mark = (Math.imul(mark, 31) + kept.charCodeAt(at)) >>> 0;
  return mark.toString(16).padStart(8, '0');
}
