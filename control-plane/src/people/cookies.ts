import type { FastifyReply, FastifyRequest } from 'fastify';
import { INSTALLATION } from '../audit/change.ts';
import type { Deps } from '../deps.ts';

/** An encrypted cookie opens only for the purpose, and the `boundTo`, that it was made with. */
interface Sealed {
  purpose: string;
  boundTo?: string;
}

/** Over HTTPS, the prefix keeps a sibling domain from planting a cookie of the same name. */
export function describeCookie(
  { publicUrl }: Deps,
  purpose: string,
): { name: string; options: { httpOnly: true; sameSite: 'lax'; secure: boolean; path: '/' } } {
  const secure = publicUrl.startsWith('https:');
  return {
    name: `${secure ? '__Host-' : ''}fusegate_${purpose}`,
    options: { httpOnly: true, sameSite: 'lax', secure, path: '/' },
  };
}

function placeOf({ purpose, boundTo = '' }: Sealed): Parameters<Deps['keyring']['encrypt']>[0] {
  return { tenantId: INSTALLATION, serverId: `${purpose} cookie`, name: boundTo };
}

export function setSealedCookie(
  deps: Deps,
  reply: FastifyReply,
  cookie: Sealed & { value: string; maxAge: number },
): void {
  const { name, options } = describeCookie(deps, cookie.purpose);
  const sealed = Buffer.from(deps.keyring.encrypt(placeOf(cookie), cookie.value)).toString('base64url');
  reply.setCookie(name, sealed, { ...options, maxAge: cookie.maxAge });
}

/** Nothing when it is missing or altered. */
export function readSealedCookie(deps: Deps, request: FastifyRequest, cookie: Sealed): string | undefined {
  const sealed = request.cookies[describeCookie(deps, cookie.purpose).name] ?? '';
  try {
    return deps.keyring.decrypt(placeOf(cookie), Buffer.from(sealed, 'base64url'));
  } catch {
    return undefined;
  }
}
