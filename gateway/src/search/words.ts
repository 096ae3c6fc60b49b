// Cuts a tool's text and a query into words in the same way, whatever their language.
import { stemmer } from 'stemmer';

const RUNS = /[\p{L}\p{N}\p{M}]+/gu;
const CAMEL_HUMP = /(?<=\p{Ll}{2})(?=\p{Lu})/gu;
const WITHOUT_SPACES = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const ACCENTS = /[\u0300-\u036f]/g;
const MAX_WORD_CHARS = 40;

/** English words that say nothing of a tool. Published lists hold more, such as `get`, `who` and `out`, which do. */
const FILLERS = new Set(
  `a am an and any are as at be been but by can could d did do does for from had has have he her him his how i if in is
  it its just let ll m me my of on or our please re s she should so t that the their them there these they this those to
  us ve was we were what when where which why will with would you your`.split(/\s+/),
);

const segmenter = new Intl.Segmenter('und', { granularity: 'word' });

function segment(run: string): string[] {
  return WITHOUT_SPACES.test(run) ? Array.from(segmenter.segment(run), (part) => part.segment) : [run];
}

/** In lower case and without accents. An English word is reduced to its stem. */
export function toWords(text: string): string[] {
  const runs = text.normalize('NFKC').replaceAll(CAMEL_HUMP, ' ').toLowerCase().match(RUNS) ?? [];
  return runs
    .flatMap(segment)
    .map((word) => word.normalize('NFD').replaceAll(ACCENTS, '').slice(0, MAX_WORD_CHARS))
    .filter((word) => word && !FILLERS.has(word))
    .map(stemmer);
}
