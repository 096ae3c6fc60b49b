import { fromBase64, toBase64 } from '@exodus/bytes/base64.js';
import { fromLatin1, toLatin1 } from '../bytes.ts';
import { toText } from '../interfaces.ts';

const invalid = (): Error => new DOMException('Invalid character', 'InvalidCharacterError');

export function btoa(given: unknown): string {
  const text = toText(given);
  if (/[\u0100-\uffff]/.test(text)) throw invalid();
  return toBase64(fromLatin1(text));
}

/** The web forgives white space, missing padding and spare bits. The decoder is strict, so it is given whole groups. */
export function atob(given: unknown): string {
  const text = toText(given).replace(/[\t\n\f\r ]/g, '');
  const digits = text.length % 4 === 0 ? text.replace(/==?$/, '') : text;
  if (digits.length % 4 === 1 || /[^A-Za-z\d+/]/.test(digits)) throw invalid();
  const bytes = fromBase64(digits.padEnd(Math.ceil(digits.length / 4) * 4, 'A'));
  return toLatin1(bytes.subarray(0, Math.floor((digits.length * 3) / 4)));
}
