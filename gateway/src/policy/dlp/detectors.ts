// These run on V8's backtracking engine, so each one is linear by construction: a match can start only where a run of
// its characters starts, and every repetition is bounded. Text is often JSON, where "\n" may stand right before a value.
import type { DETECTORS } from '@fusegate/platform';

export interface Detector {
  /** A quick test that most texts fail. */
  hint: RegExp;
  /** Where it has a group, that holds what stands before the match and belongs to the finding. */
  pattern: RegExp;
  /** Of a match, how many characters are truly a finding. All, when this is absent. */
  confirm?(match: string): number;
}

const KEYS = [
  /fg_[a-z]{1,12}_[0-9a-f]{64}/,
  /(?:AKIA|ASIA)[0-9A-Z]{16}/,
  /gh[pousr]_[A-Za-z0-9]{36,255}/,
  /github_pat_\w{40,255}/,
  /glpat-[\w-]{20,255}/,
  /npm_[A-Za-z0-9]{36}/,
  /xox[abeprs]-[A-Za-z0-9-]{10,255}/,
  /[sr]k_(?:live|test)_[A-Za-z0-9]{16,255}/,
  /sk-[\w-]{32,255}/,
  /AIza[\w-]{35}/,
  /eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{16,2000}/,
];
const WORD_START = /(?:(?<![\w-])|(?<=\\[nrt]))/;
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[^-]|-(?!-)){0,16000}(?:-----END [A-Z ]{1,40}-----)?/;

function passesLuhn(text: string): boolean {
  const digits = text.replace(/\D/g, '');
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const value = Number(digits.at(-1 - place)) << (place % 2);
    sum += value > 9 ? value - 9 : value;
  }
  return digits.length >= 14 && digits.length <= 19 && sum % 10 === 0;
}

/** ISO 13616: the number that the rearranged characters spell leaves 1 when divided by 97. */
function passesMod97(text: string): boolean {
  const iban = text.replaceAll(' ', '');
  const digits = (iban.slice(4) + iban.slice(0, 4)).replace(/[A-Z]/g, (letter) => String(parseInt(letter, 36)));
  return iban.length >= 15 && BigInt(digits) % 97n === 1n;
}

/** A number written in groups may run on into the next one, such as a card's expiry. */
function longestValid(isValid: (text: string) => boolean): (match: string) => number {
  return (match) => {
    let end = match.length;
    while (end > 0 && !isValid(match.slice(0, end)))
      end = Math.max(match.lastIndexOf(' ', end - 1), match.lastIndexOf('-', end - 1));
    return Math.max(end, 0);
  };
}

export const BUILT_IN: Record<(typeof DETECTORS)[number], Detector> = {
  keys: {
    hint: /fg_|[AS][KS]IA|gh._|_pat_|glpat-|npm_|xox|k_[lt]|sk-|AIza|eyJ|-----B/,
    pattern: new RegExp(
      `${WORD_START.source}(?:${KEYS.map(({ source }) => source).join('|')})|${PRIVATE_KEY.source}`,
      'g',
    ),
  },
  card: {
    hint: /\d{4}[ -]?\d{4}/,
    pattern: /(?<!\d|\d\.|[0-9a-f]{4}-)[2-6]\d{3}(?:\d{10,15}|(?:[ -]\d{2,6}){2,4})(?!\d)/g,
    confirm: longestValid(passesLuhn),
  },
  email: {
    hint: /@/,
    // Looking back from each "@" is far quicker than trying each word.
    pattern: /@(?<=(?:(?<![\w.%+\\-])|(?<=\\[nrt]))([\w.%+-]{1,64})@)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}/g,
  },
  phone: {
    hint: /\+\d|\d{3}[ .-]\d{4}/,
    pattern:
      /(?<![\d+=/])\+[1-9](?:[ .()-]{0,2}\d){7,14}(?!\d)|(?<![\d-])(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}(?![\d-])/g,
  },
  ssn: {
    hint: /\d-\d\d-\d{4}/,
    pattern: /(?<![\d-])(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![\d-])/g,
  },
  iban: {
    hint: /[A-Z]{2}\d\d/,
    pattern: /(?<![A-Z0-9])[A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{1,4}){3,8})(?![A-Z0-9])/g,
    confirm: longestValid(passesMod97),
  },
};
