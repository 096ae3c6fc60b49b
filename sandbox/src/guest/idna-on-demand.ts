// Stands in for tr46 in the URL library. Its Unicode tables are large, and only a host name outside ASCII needs them.
import { linked } from './library-link.ts';

export function toASCII(domain: string, options: object): string | null {
  return linked().loadIdna().toASCII(domain, options);
}
