// A guest holds only a sealed secret's placeholder. The value replaces it in one named header or query parameter, on
// the way to the secret's own hosts, and nowhere else. What comes back from those hosts is for `echoes.ts`.
import { hash } from 'node:crypto';
import * as z from 'zod';
import type { Hop } from './hops.ts';
import { matchesHost } from './host-patterns.ts';
import type { EgressPolicy } from './policy.ts';

/** As stored with a secret. One with neither a header nor a query parameter is a database's connection string. */
export const sealSchema = z.object({
  hosts: z.array(z.string()),
  header: z.string().optional(),
  query: z.string().optional(),
});

export type Seal = z.infer<typeof sealSchema>;

export interface SealedSecret extends Seal {
  placeholder: string;
  /** Printable ASCII. */
  value: string;
  /** A value that it had before. It is never sent, and its echoes are dealt with as the value's are. */
  former?: string;
  /** Told when one of its hosts answers 401. */
  onRejected?: () => void;
}

/** A text that was sent, and what the guest had written in its place. */
export type Swap = [sent: string, written: string];

/** These ask for a part of the answer, or for another alphabet, in which an echo could not be recognised. */
const DISGUISING_HEADER = /^(?:accept-encoding|accept-charset|(?:x-[a-z]+-)?(?:if-|request-)?range)$/;
/** Right before a value, one of these would make its first characters read as part of an escape. */
const OPEN_ESCAPE = /(?:%\w?|\\\w{0,4}|&#?\w*)$/;

/** The same on every node, unrelated to the value, and unchanged by the encodings of URLs and JSON. */
export function placeholderOf({ id, name }: { id: string; name: string }): string {
  return `sealed_${name}_${hash('sha256', id).slice(0, 16)}`;
}

/** The secrets that a host is given, as they are now. */
export async function secretsFor({ secrets = [], account }: EgressPolicy, hostname: string): Promise<SealedSecret[]> {
  const fixed = secrets.filter(({ hosts }) => matchesHost(hosts, hostname));
  return account && matchesHost(account.hosts, hostname) ? [...fixed, await account.secret()] : fixed;
}

function insertInText(text: string, { placeholder, value }: SealedSecret): string {
  const at = text.indexOf(placeholder);
  if (at < 0 || OPEN_ESCAPE.test(text.slice(Math.max(0, at - 16), at))) return text;
  return text.slice(0, at) + value + text.slice(at + placeholder.length);
}

function insertInHeader(text: string, secrets: SealedSecret[], swaps: Swap[]): string {
  const [, scheme, written] = /^(basic +)([\w+/=]+)$/i.exec(text) ?? [];
  // A secret may also be a finished Basic token, whose placeholder is in plain sight.
  const inserted = secrets.reduce(insertInText, text);
  if (inserted !== text || !written) return inserted;
  const login = Buffer.from(written, 'base64').toString('latin1');
  const completed = secrets.reduce(insertInText, login);
  if (completed === login) return text;
  const sent = Buffer.from(completed, 'latin1').toString('base64');
  swaps.push([sent, written]);
  return scheme + sent;
}

/** Leaves the rest of the query as it was written. */
function insertInQuery(search: string, secrets: SealedSecret[]): string {
  return search.replace(/(?<=[?&])[^&]+/g, (pair) => {
    const [name, written] = [...new URLSearchParams(pair)][0] ?? [];
    const secret = secrets.find(({ query, placeholder }) => query === name && placeholder === written);
    return secret ? `${pair.slice(0, pair.indexOf('='))}=${encodeURIComponent(secret.value)}` : pair;
  });
}

/** `secrets` are those of the hop's host. The hop itself keeps its placeholders, for wherever a redirect leads. */
export function unseal(hop: Hop, secrets: SealedSecret[]): { headers: Hop['headers']; search: string; swaps: Swap[] } {
  const swaps: Swap[] = [];
  const headers = hop.headers
    .filter(([name]) => !DISGUISING_HEADER.test(name))
    .map(([name, text]): [string, string] => {
      const named = secrets.filter(({ header }) => header === name);
      return [name, named.length > 0 ? insertInHeader(text, named, swaps) : text];
    });
  headers.push(['accept-encoding', 'gzip, br']);
  const inQuery = secrets.filter(({ query }) => query !== undefined);
  return { headers, search: inQuery.length > 0 ? insertInQuery(hop.url.search, inQuery) : hop.url.search, swaps };
}
