// Keeps a backend from handing a sealed secret back. A plain echo becomes the placeholder again, so that a link to the
// next page still works. Any other spelling that can be recognised costs the guest the whole response. Only a whole
// value counts, or the end of a long one: acting on a part would let a guest guess it a character at a time.
//
// A tenant can choose both the secret and the response, so the work is linear in both, and is done in turns.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Fault } from '@fusegate/sdk/contracts';
import type { SealedSecret, Swap } from './seals.ts';

const TAIL_CHARS = 64;
/** V8 finds a text up to this long in linear time. */
const MAX_SEARCHED_CHARS = 250;
const MAX_ESCAPE_LAYERS = 3;
const SLICE_CHARS = 256 * 1024;
/** More than a tail takes up under every layer of escapes. */
const OVERLAP_CHARS = 16 * 1024;
/** A shorter text is searched without giving way to other work. */
const QUICK_CHARS = 32 * 1024;

/** The line breaks of base64, and the zero bytes of UTF-16. */
const FILLER = /[\0\r\n]+/g;
/** Those of URLs, JSON and HTML. */
const ESCAPE = /(?:%|\\u00|\\x)[\da-f]{2}|&#x[\da-f]{1,4};|&#\d{1,4};|&(?:amp|lt|gt|quot|apos);|\\./g;
const NAMED = new Map(
  Object.entries({ '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'", '\\r': '', '\\n': '' }),
);

function unescapeOne(escape: string): string {
  const named = NAMED.get(escape);
  if (named !== undefined || escape.length === 2) return named ?? escape.charAt(1);
  // With a zero before it, "x41" reads as hexadecimal and "65" as decimal.
  const code = Number(escape.startsWith('&') ? `0${escape.slice(2, -1)}` : `0x${escape.slice(-2)}`);
  return String.fromCharCode(code).toLowerCase();
}

/** A text in lower case, and what is left of it as each layer of escapes comes off. */
function* layersOf(text: string): Generator<string> {
  let layer = text.toLowerCase().replace(FILLER, '');
  yield layer;
  for (let depth = 0; depth < MAX_ESCAPE_LAYERS; depth++) {
    const next = layer.replace(ESCAPE, unescapeOne).replace(FILLER, '');
    if (next === layer) return;
    yield (layer = next);
  }
}

/** The characters that a text alone decides in base64, at each of the three places where it can begin. */
function inBase64(text: string): string[] {
  return [0, 1, 2].map((shift) =>
    Buffer.from(' '.repeat(shift) + text)
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + text.length) * 4) / 3)),
  );
}

function plainSpellings(value: string): string[] {
  return [...new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value)])];
}

function valuesOf({ value, former }: SealedSecret): string[] {
  return former === undefined ? [value] : [value, former];
}

const knownTraces = new WeakMap<SealedSecret, string[]>();

function tracesOf(secret: SealedSecret): string[] {
  const known = knownTraces.get(secret);
  if (known) return known;
  // Base64 is here because Basic authentication sends it, and a backend may encode what it received once more.
  const received = valuesOf(secret).flatMap((value) => [...plainSpellings(value), ...inBase64(value)]);
  const encoded = received.flatMap(inBase64);
  const spellings = [
    ...received,
    ...received.map((text) => Buffer.from(text).toString('hex')),
    ...encoded,
    ...encoded.map((text) => text.replaceAll('+', '-').replaceAll('/', '_')),
    ...valuesOf(secret).map((value) => value.replaceAll(' ', '+')),
  ];
  // Taking off escapes can leave very little of a value that looks like one, and that little is in any text.
  const layers = spellings.flatMap((text) => [...layersOf(text)].filter((layer) => layer.length * 2 > text.length));
  // A last backslash would make an escape with whatever follows the echo.
  const traces = [...new Set(layers.map((layer) => layer.slice(-TAIL_CHARS).replace(/(?<=.{5})\\$/, '')))];
  knownTraces.set(secret, traces);
  return traces;
}

/** Stops at a tail without its beginning, which is then found as a trace. */
function swapBack(text: string, [sent, written]: Swap): string {
  const tail = sent.slice(-MAX_SEARCHED_CHARS);
  let result = '';
  let from = 0;
  for (let at = text.indexOf(tail); at >= 0; at = text.indexOf(tail, from)) {
    const start = at + tail.length - sent.length;
    if (start < from || !text.startsWith(sent, start)) break;
    result += text.slice(from, start) + written;
    from = start + sent.length;
    // A placeholder can be longer than its value, and many echoes would swell the response.
    if (result.length > from + QUICK_CHARS) break;
  }
  return result + text.slice(from);
}

function echoed(host: string): Fault {
  return new Fault(
    'egress_denied',
    `The request was sent, but the response from ${host} holds a sealed secret and was withheld.`,
  );
}

export interface Exchange {
  host: string;
  secrets: SealedSecret[];
  swaps: Swap[];
}

export async function refuseTraces(text: string, { host, secrets }: Exchange): Promise<void> {
  for (let start = 0; start < text.length; start += SLICE_CHARS) {
    for (const layer of layersOf(text.slice(start, start + SLICE_CHARS + OVERLAP_CHARS))) {
      for (const secret of secrets) {
        if (text.length > QUICK_CHARS) await nextTurn();
        if (tracesOf(secret).some((trace) => layer.includes(trace))) throw echoed(host);
      }
    }
  }
}

function swapsOf({ secrets: [secret, ...others], swaps }: Exchange): Swap[] {
  // Whoever sets a second secret could choose it to overlap the first, and so cut that one's echo in two.
  if (!secret || others.length > 0) return [];
  // The tail of a long Basic token is of the guest's choosing, and could hold a single character to guess.
  const tokens = swaps.filter(([sent]) => sent.length <= MAX_SEARCHED_CHARS);
  const spellings = valuesOf(secret).flatMap(plainSpellings);
  return [...tokens, ...spellings.map((spelling): Swap => [spelling, secret.placeholder])];
}

/** `text` holds one byte in each character. */
export async function withoutEchoes(text: string, exchange: Exchange): Promise<string> {
  let cleaned = text;
  for (const swap of swapsOf(exchange)) {
    if (text.length > QUICK_CHARS) await nextTurn();
    cleaned = swapBack(cleaned, swap);
  }
  await refuseTraces(cleaned, exchange);
  return cleaned;
}
