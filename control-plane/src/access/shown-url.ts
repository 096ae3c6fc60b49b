import type { Actor } from './actor.ts';
import { hasRole } from './roles.ts';

/** Some services put a key in a URL's path or query, so only those who may change the URL see more than its host. */
export function showUrl(actor: Actor, url: string): string {
  if (hasRole(actor, 'admin')) return url;
  const { protocol, host } = new URL(url);
  return `${protocol}//${host}`;
}
