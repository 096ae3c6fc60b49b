import type { GuestCore } from './core.ts';

/** The exports of the libraries that other code loads by name. */
export interface Libraries {
  blob: typeof import('./libraries/blob.ts');
  idna: typeof import('./libraries/idna.ts');
  multipart: typeof import('./libraries/multipart.ts');
  subtle: typeof import('./libraries/subtle.ts');
}

/** What a library is given when it loads. */
export interface LibraryLink extends GuestCore {
  loadLibrary<Name extends keyof Libraries>(this: void, name: Name): Libraries[Name];
  /** Runs one packed `crypto.subtle` call in the worker, and gives its packed outcome. */
  askSubtle(this: void, request: string): Promise<string>;
}

/** A library is the body of a function with this parameter, so only libraries may use {@link linked}. */
declare const fusegateLink: LibraryLink;

export const linked = (): LibraryLink => fusegateLink;
