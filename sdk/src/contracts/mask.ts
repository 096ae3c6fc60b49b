/** A shorter value would match ordinary text, and masking it would corrupt results. */
const MIN_MASKED_LENGTH = 6;
/** A shorter number is no secret, card or account number. */
const MIN_SCANNED_NUMBER = 100_000;
/** V8 finds a text up to this long in linear time. A longer one can take it minutes, and nothing can interrupt it. */
const MAX_SEARCHED_CHARS = 250;

type Span = [start: number, end: number];

/** A long value is known by its beginning, and reaches as far as the text agrees with it. */
function addSpans(spans: Span[], text: string, { value, head }: { value: string; head: string }): void {
  for (let start = text.indexOf(head), end = 0; start >= 0; start = text.indexOf(head, end)) {
    end = start + head.length;
    while (end - start < value.length && text[end] === value[end - start]) end++;
    spans.push([start, end]);
  }
}

/**
 * Replaces secret values in a text, as written and as they appear inside JSON or a URL. This stops accidents,
 * such as a backend's error that quotes the key. Code that holds a secret can always encode it another way.
 */
export function createMasker(values: string[]): (text: string) => string {
  const spellings = values
    .flatMap((value) => [value, value.trim()])
    .filter((value) => value.length >= MIN_MASKED_LENGTH)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())]);
  const needles = [...new Set(spellings)].map((value) => ({ value, head: value.slice(0, MAX_SEARCHED_CHARS) }));
  return (text) => {
    if (text.length < MIN_MASKED_LENGTH) return text;
    // Each is looked for in the text as it came, so that masking one leaves no part of another that overlaps it.
    const spans: Span[] = [];
    for (const needle of needles) addSpans(spans, text, needle);
    let [masked, at] = ['', 0];
    for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
      if (start >= at) masked += `${text.slice(at, start)}[REDACTED]`;
      at = Math.max(at, end);
    }
    return masked + text.slice(at);
  };
}

/** A copy of a JSON value, with each key, string and long number masked. A number that changes becomes text. */
export function maskStrings(value: unknown, mask: (text: string) => string): unknown {
  if (typeof value === 'string') return mask(value);
  if (typeof value === 'number' && Math.abs(value) >= MIN_SCANNED_NUMBER) {
    const masked = mask(String(value));
    return masked === String(value) ? value : masked;
  }
  if (Array.isArray(value)) return value.map((item) => maskStrings(item, mask));
  if (typeof value !== 'object' || value === null) return value;
  // Without a prototype, "__proto__" is a key like any other.
  const copy: Record<string, unknown> = Object.create(null);
  let twins = 1;
  for (const key of Object.keys(value)) {
    const masked = mask(key);
    let name = masked;
    // Keys that are redacted alike are numbered, so that none of their values is lost.
    while (name !== key && (name in copy || Object.hasOwn(value, name))) name = `${masked} ${++twins}`;
    copy[name] = maskStrings(Reflect.get(value, key), mask);
  }
  return copy;
}
