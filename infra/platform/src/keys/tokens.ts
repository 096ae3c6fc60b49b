import { hash, randomBytes } from 'node:crypto';

const TOKEN_PATTERN = /^fg_[a-z]+_[0-9a-f]{64}$/;

/** The prefix lets a secret scanner find a leaked token. */
export function mintToken(
  kind: 'operator' | 'api' | 'deploy' | 'agent' | 'oauth' | 'refresh' | 'session' | 'link',
): string {
  return `fg_${kind}_${randomBytes(32).toString('hex')}`;
}

export function looksLikeToken(text: string): boolean {
  return TOKEN_PATTERN.test(text);
}

/** What is stored in place of a token. With 256 random bits behind it, a fast hash cannot be guessed back. */
export function digestToken(token: string): string {
  return hash('sha256', token);
}

export function readBearer(authorization: string | undefined): string | undefined {
  return authorization?.slice(0, 7).toLowerCase() === 'bearer ' ? authorization.slice(7).trim() : undefined;
}

export function isLive(token: { revokedAt: Date | null; expiresAt: Date | null }, nowMs: number): boolean {
  return !token.revokedAt && (!token.expiresAt || token.expiresAt.getTime() > nowMs);
}
