import type { AccountProvider } from '@fusegate/prisma';
import * as z from 'zod';
import type { Keyring, SecretPlace } from '../keys/keyring.ts';

/** All that decides who sees a token and what it is good for. An account lasts only as long as the terms it was made on. */
export const providerTermsSchema = z.object({
  issuer: z.string().optional(),
  /** Whether the issuer has promised to name itself in each authorization response (RFC 9207). */
  namesIssuer: z.boolean(),
  /** Whether the issuer named the endpoints, and not an admin. */
  isDiscovered: z.boolean(),
  authorizationUrl: z.string(),
  tokenUrl: z.string(),
  revocationUrl: z.string().optional(),
  clientId: z.string(),
  clientAuthentication: z.enum(['post', 'basic']),
  scopes: z.array(z.string()),
  resource: z.string().optional(),
  parameters: z.record(z.string(), z.string()),
  use: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('hosted'), credential: z.string(), hosts: z.array(z.string()), header: z.string() }),
    z.object({ kind: z.literal('remote'), url: z.string() }),
  ]),
});

export type ProviderTerms = z.infer<typeof providerTermsSchema>;

export interface Provider extends AccountProvider {
  terms: ProviderTerms;
}

export function readProvider(row: AccountProvider): Provider {
  return { ...row, terms: providerTermsSchema.parse(row.terms) };
}

function placeOf({ tenantId, serverId, id }: Pick<Provider, 'tenantId' | 'serverId' | 'id'>): SecretPlace {
  return { tenantId, serverId, name: `account provider ${id}` };
}

export function encryptClientSecret(
  keyring: Keyring,
  provider: Pick<Provider, 'tenantId' | 'serverId' | 'id'>,
  secret: string,
): Uint8Array<ArrayBuffer> {
  return keyring.encrypt(placeOf(provider), secret);
}

export function decryptClientSecret(keyring: Keyring, provider: Provider): string | null {
  return provider.clientSecret && keyring.decrypt(placeOf(provider), provider.clientSecret);
}
