import { optionalCredential, requireCredential } from '../server/credentials.ts';

/** A way to sign in to an API. Each names the credentials that hold its values. */
export type ApiScheme =
  | { type: 'bearer'; token: string }
  | { type: 'basic'; username: string; password: string }
  | { type: 'apiKey'; in: 'header' | 'query' | 'cookie'; name: string; key: string };

/** A credential as a request carries it. */
export interface Proof {
  in: 'header' | 'query' | 'cookie';
  name: string;
  value: string;
}

function toBase64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
}

function neededBy(scheme: ApiScheme): string {
  return scheme.type === 'bearer' ? scheme.token : scheme.type === 'basic' ? scheme.username : scheme.key;
}

function prove(scheme: ApiScheme, hint: string | undefined): Proof {
  const value = requireCredential(neededBy(scheme), hint).trim();
  if (scheme.type === 'apiKey') return { in: scheme.in, name: scheme.name, value };
  if (scheme.type === 'bearer') return { in: 'header', name: 'authorization', value: `Bearer ${value}` };
  // Many APIs take a key as the user name, with no password.
  const pair = new TextEncoder().encode(`${value}:${optionalCredential(scheme.password) ?? ''}`);
  return { in: 'header', name: 'authorization', value: `Basic ${toBase64(pair)}` };
}

/** Signs in with the first alternative whose credentials are all set. Only when none is, and it may, does it go without. */
export function signIn(alternatives: ApiScheme[][]): Proof[] {
  const chosen =
    alternatives.find((set) => set.length > 0 && set.every((scheme) => optionalCredential(neededBy(scheme)))) ??
    alternatives.find((set) => set.length === 0);
  if (chosen) return chosen.map((scheme) => prove(scheme, undefined));
  const [first = [], ...others] = alternatives;
  const instead = others.map((set) => set.map(neededBy).join(' with ')).join(', or ');
  return first.map((scheme) => prove(scheme, instead && `The API also accepts ${instead}.`));
}
