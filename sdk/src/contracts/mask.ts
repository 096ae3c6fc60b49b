/** A shorter value would match ordinary text, and masking it would corrupt results. */
const MIN_MASKED_LENGTH = 6;

/**
 * Replaces secret values in a text, as written and as they appear inside JSON or a URL. This stops accidents,
 * such as a backend's error that quotes the key. Code that holds a secret can always encode it another way.
 */
export function createMasker(values: string[]): (text: string) => string {
  const spellings = values
    .flatMap((value) => [value, value.trim()])
    .filter((value) => value.length >= MIN_MASKED_LENGTH)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())]);
  // Longest first, so that a secret holding another is not left half visible.
  const needles = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => needles.reduce((masked, needle) => masked.replaceAll(needle, '[REDACTED]'), text);
}

/** A copy of a JSON value, with each string and key masked. */
export function maskStrings(value: unknown, mask: (text: string) => string): unknown {
  if (typeof value === 'string') return mask(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => maskStrings(item, mask));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [mask(key), maskStrings(item, mask)]));
}
