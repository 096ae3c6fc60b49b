/** `escaped` stands for characters that cannot be seen. `rightToLeft` is words that are read in that direction. */
export interface Piece {
  kind: 'plain' | 'escaped' | 'rightToLeft';
  text: string;
}

/** Controls, direction marks, odd spaces, what fonts draw as nothing, and marks piled up until they cover other text. */
const UNSEEN = String.raw`(?:(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC\u{1D159}]|(?<=\p{M}{3})\p{M})+`;
const RIGHT_TO_LEFT_WORD = String.raw`(?:(?=\p{L})[\p{sc=Arabic}\p{sc=Hebrew}])+`;
const READABLE = new RegExp(`(${UNSEEN})|(${RIGHT_TO_LEFT_WORD}(?: ${RIGHT_TO_LEFT_WORD})*)`, 'gu');
const BEYOND_ASCII = /([^\n -~]+)/gu;

function escape(text: string): string {
  return text.replaceAll(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The escapes are JSON's, so the pieces of a JSON text, joined, are JSON of the same value. */
export function toPieces(text: string, isAsciiOnly = false): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  for (const { 0: found, 1: unseen, index } of text.matchAll(isAsciiOnly ? BEYOND_ASCII : READABLE)) {
    pieces.push({ kind: 'plain', text: text.slice(at, index) });
    pieces.push(unseen ? { kind: 'escaped', text: escape(found) } : { kind: 'rightToLeft', text: found });
    at = index + found.length;
  }
  return [...pieces, { kind: 'plain', text: text.slice(at) }];
}
