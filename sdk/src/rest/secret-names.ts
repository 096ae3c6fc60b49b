// Judges a field by its name. It errs towards hiding: an author can reveal a field, but cannot take back a leak.
import { isRecord } from '../values.ts';

/** Matched against the name's words, in lower case and joined by single spaces. */
const SECRET = new RegExp(
  String.raw`(?:password|passwd|passphrase|passcode|secret|token|apikey|credential)s?\d*\b|` +
    String.raw`\b(?:pwd|salt|otp|totp|pin|ssn|cvv|cvc|jwt|cookie|mnemonic|passwordhash|privatekey|secretkey)\b|` +
    String.raw`\b(?:api|private|access|signing|encryption|master|license|auth|session) keys?\b|\bkey hash\b|` +
    String.raw`\b(?:recovery|backup|reset) codes?\b|\b(?:card|social security) number\b|\bconnection string\b|` +
    String.raw`\binternal (?:flag|note)s?\b|^(?:authorization|pass|hashed key)$`,
);

/** Facts about a secret, paging tokens and counts of a language model's tokens. */
const HARMLESS = new RegExp(
  String.raw`^(?:has|is) | (?:ids?|sid|at|date|count|type|name|length|limit|enabled|required|expires|expiry|status)$|` +
    String.raw`\b(?:page|pagination|next|prev|previous|continuation|cursor|sync) token$|` +
    String.raw`\b(?:max|total|input|output|prompt|completion|cached|reasoning) tokens$`,
);

/** `APIKey_v2` gives `api`, `key` and `v2`. */
export function splitWords(name: string): string[] {
  return (
    name
      .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, ' ')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? []
  );
}

export function looksSecret(name: string): boolean {
  const words = splitWords(name).join(' ');
  return SECRET.test(words) && !HARMLESS.test(words);
}

/** The same for `tenantId`, `tenant_id` and the header `X-Tenant-ID`. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/^x-|[^\p{L}\p{N}]/gu, '');
}

/** An author's exceptions to {@link looksSecret}. */
export interface SecretNames {
  /** Fields to remove from results, besides those whose names look secret. */
  hide?: string[];
  /** Fields to keep although their names look secret. */
  reveal?: string[];
}

export function isSecret(name: string, { hide = [], reveal = [] }: SecretNames): boolean {
  return !reveal.includes(name) && (hide.includes(name) || looksSecret(name));
}

/** Takes keys out of parsed JSON, at any depth and in place. */
export function dropKeys(json: unknown, isHidden: (name: string) => boolean): unknown {
  const verdicts = new Map<string, boolean>();
  function prune(value: unknown): unknown {
    if (Array.isArray(value)) for (const item of value) prune(item);
    if (!isRecord(value)) return value;
    for (const key of Object.keys(value)) {
      if (!verdicts.has(key)) verdicts.set(key, isHidden(key));
      if (verdicts.get(key)) Reflect.deleteProperty(value, key);
      else prune(value[key]);
    }
    return value;
  }
  return prune(json);
}
