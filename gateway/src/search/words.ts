// Cuts a tool's text and a query into words in the same way, whatever their language.
import { stemmer } from 'stemmer';

const RUNS = /[\p{L}\p{N}\p{M}]+/gu;
const CAMEL_HUMP = /(?<=\p{Ll}{2})(?=\p{Lu})|(?<=\p{Lu}{2})(?=\p{Lu}\p{Ll}{2})/u;
const WITHOUT_SPACES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const ACCENTS = /[\u0300-\u036f]/g;
const MAX_WORD_CHARS = 40;

/** English words that say nothing of a tool. Published lists hold more, such as `get`, `all` and `out`, which do. */
const FILLERS = new Set(
  `a am an and any are as at be been but by can could d did do does for from had has have he her him his how i if into is
  it its just let ll m me my of or our please re s she should so t that the their them there these they this those to
  us ve was we were what when where which who why will with would you your`.split(/\s+/),
);

/** These mean something only with the word before them: `time off`, `sign out`. */
const PARTICLES = new Set(['up', 'down', 'in', 'out', 'on', 'off', 'back']);

const segmenter = new Intl.Segmenter('und', { granularity: 'word' });

function splitRun(run: string): string[] {
  if (WITHOUT_SPACES.test(run)) return Array.from(segmenter.segment(run), ({ segment }) => segment);
  const parts = run.split(CAMEL_HUMP);
  // The whole counts too, so that `GitHub` finds `github`.
  return parts.length > 1 ? [run, ...parts] : parts;
}

/** In lower case and without accents. An English word is reduced to its stem. */
export function toWords(text: string): string[] {
  // One character can stand for eighteen.
  const plain = text.normalize('NFKC').slice(0, 2 * text.length + MAX_WORD_CHARS);
  const words = (plain.match(RUNS) ?? [])
    .flatMap(splitRun)
    .map((word) => word.toLowerCase().normalize('NFD').replaceAll(ACCENTS, '').slice(0, MAX_WORD_CHARS));
  let previous = '';
  return words.flatMap((word) => {
    if (PARTICLES.has(word)) return previous ? `${previous}-${word}` : [];
    return word && !FILLERS.has(word) ? (previous = stemmer(word)) : [];
  });
}

/** Stands in for a stem in other languages, whose endings vary: `Rechnungen`, `счета`, `조회합니다`. A list of none or one. */
export function beginningOf(word: string): string[] {
  const chars = /^[!-~]+$/.test(word) ? 5 : 4;
  return word.length < chars ? [] : [`${word.slice(0, chars)}*`];
}
