import type { GuestCore } from './core.ts';

/** What a library is given when it loads. */
export interface LibraryLink extends GuestCore {
  loadIdna(this: void): { toASCII(domain: string, options: object): string | null };
  /** Runs one packed `crypto.subtle` call in the worker, and gives its packed outcome. */
  askSubtle(this: void, request: string): Promise<string>;
}

/** A library is the body of a function with this parameter, so only libraries may use {@link linked}. */
declare const fusegateLink: LibraryLink;

export const linked = (): LibraryLink => fusegateLink;
