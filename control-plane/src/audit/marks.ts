// The search index. A block's marks are words: one for each combination of searchable values among its events, with
// two characters of hash for each value, and one for each moment at which its calls began. A search is then a LIKE
// pattern that can match too much and never too little. It needs no GIN index, which row-level security would not use.
import { crc32 } from 'node:zlib';
import type { Facts, Summary } from './summary.ts';

const FACETS = ['type', 'serverId', 'tool', 'principalId', 'tokenId', 'address', 'outcome'] as const;

type Facets = { [Facet in (typeof FACETS)[number]]?: string | undefined };

export interface Filter extends Facets {
  callId?: string | undefined;
  since?: Date | undefined;
  /** Not included. */
  until?: Date | undefined;
}

const DIGITS = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+-';

/**
 * An event can concern two tokens: the one that acted, and the one that it acted on. A call to a virtual server
 * concerns its members too.
 */
function facetsOf({ type, serverId, tool, principal, address, outcome, ...facts }: Facts): Facets[] {
  const tokenIds = [facts.tokenId, facts.connectionId, principal?.kind === 'token' && principal.id].filter(
    (id) => typeof id === 'string',
  );
  const places = [{ serverId, tool }, ...(facts.members ?? [])];
  return places.flatMap((place) => {
    const rest = { type, ...place, principalId: principal?.id, address, outcome };
    return tokenIds.length > 0 ? tokenIds.map((tokenId) => ({ ...rest, tokenId })) : [rest];
  });
}

function toWord(facets: Facets, absent: string): string {
  let word = '=';
  for (const facet of FACETS) {
    const value = facets[facet];
    const hash = typeof value === 'string' ? crc32(value) : undefined;
    word += hash === undefined ? absent : DIGITS.charAt(hash & 63) + DIGITS.charAt((hash >> 6) & 63);
  }
  return word;
}

/** A call's id is a UUIDv7, and these of its digits change every 16 ms. */
function momentOf(callId: string): string {
  return callId.slice(4, 12);
}

/** Gives the function that marks one block, and remembers the words that it has made. */
export function createMarker(): (summaries: Summary[]) => string {
  const wordsOf = new Map<Facts, string[]>();
  return (summaries) => {
    const words = new Set<string>();
    const moments = new Set<string>();
    for (const { facts, callId } of summaries) {
      let own = wordsOf.get(facts);
      if (!own) wordsOf.set(facts, (own = facetsOf(facts).map((facets) => toWord(facets, '..'))));
      for (const word of own) words.add(word);
      if (typeof callId === 'string') moments.add(momentOf(callId));
    }
    return [...words, ...moments.values().map((moment) => `@${encodeURIComponent(moment.toWellFormed())}`)].join(' ');
  };
}

export function toPattern(filter: Filter): string {
  return `%${filter.callId ? `@${momentOf(filter.callId)}` : toWord(filter, '__').replace(/_+$/, '')}%`;
}

export function matches(filter: Filter, { facts, callId }: Summary): boolean {
  return (
    (filter.callId === undefined || filter.callId === callId) &&
    facetsOf(facts).some((facets) =>
      FACETS.every((facet) => filter[facet] === undefined || filter[facet] === facets[facet]),
    )
  );
}
