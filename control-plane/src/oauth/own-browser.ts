// Ties an authorization request to the browser that began it. The library's own cookies are scoped by path, which rules
// out `__Host-`: a sibling domain could plant them, and have a person allow a request whose code goes to the planter.
import type { FastifyRequest } from 'fastify';
import type { KoaContextWithOIDC } from 'oidc-provider';
import type { Deps } from '../deps.ts';
import { describeCookie } from '../people/cookies.ts';

export const INTERACTION_SECONDS = 1800;

/** One for each request, since a client may open several at once. */
function cookieOfRequest(deps: Deps, uid: string): ReturnType<typeof describeCookie> {
  return describeCookie(deps, `began_${uid}`);
}

export function markAsBegun(deps: Deps, ctx: KoaContextWithOIDC, uid: string): void {
  const { name, options } = cookieOfRequest(deps, uid);
  ctx.cookies.set(name, '1', { ...options, signed: false, maxAge: INTERACTION_SECONDS * 1000 });
}

/** The page's URL must name it too, or the request could be swapped between showing the page and answering it. */
export function wasBegunHere(deps: Deps, request: FastifyRequest, uid: string): boolean {
  return Reflect.get(Object(request.params), 'uid') === uid && cookieOfRequest(deps, uid).name in request.cookies;
}
