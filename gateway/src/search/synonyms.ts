// What else a tool may say for a word of a query. Takes and gives what `toWords` gives.
import { HINTS, SYNONYMS } from './vocabulary.ts';
import { toWords } from './words.ts';

/** A line without a `>` points to itself. */
function toLookup(lines: string): (word: string) => string[] {
  const others = new Map<string, Set<string>>();
  for (const line of lines.trim().split('\n')) {
    const [from = [], to = from] = line
      .split('>')
      .map((side) => side.split(',').flatMap((phrase) => toWords(phrase).slice(-1)));
    for (const word of from) others.set(word, new Set(to).union(others.get(word) ?? new Set()));
  }
  return (word) => [...(others.get(word) ?? [])].filter((other) => other !== word);
}

export const synonymsOf = toLookup(SYNONYMS);
export const hintsOf = toLookup(HINTS);
