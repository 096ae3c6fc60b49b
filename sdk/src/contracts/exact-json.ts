/** Finds every whole number that a double might round, and little else. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;

function keepDigits(_key: string, value: unknown, { source = '' }: { source?: string } = {}): unknown {
  return typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;
}

/**
 * Like `JSON.parse`, but a whole number past 2^53 becomes its digits: rounded, a 64-bit id would be another id.
 * Node.js 20 does not give a reviver the digits, so there it is still rounded.
 */
export function parseExactJson(text: string): unknown {
  return JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);
}
