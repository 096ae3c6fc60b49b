const UNSEEN = /[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;

/** Text as JSON escapes, one for each UTF-16 unit. */
export function toEscapes(text: string): string {
  return text.replaceAll(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** An agent reads the characters that a screen hides, so they are written as JSON escapes. Line ends are among them. */
export function reveal(text: string): string {
  return text.replaceAll(UNSEEN, toEscapes);
}

/** Indented JSON that parses back to the same value, and that neither hides a character nor drives a terminal. */
export function toRevealedJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split('\n').map(reveal).join('\n');
}
