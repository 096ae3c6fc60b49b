import { isSensitive, type PLAIN_CREDENTIAL_TYPES } from '../contracts/credentials.ts';
import type { Manifest } from '../contracts/manifest.ts';
import { ToolError } from '../response/tool-error.ts';
import { findHost } from './host.ts';

/** A setting that the server's owner supplies. */
export interface Credential {
  label: string;
  description?: string;
  type?:
    | 'api_key'
    | 'token'
    | 'password'
    | 'connection_string'
    | 'string'
    | 'oauth2'
    | (typeof PLAIN_CREDENTIAL_TYPES)[number];
  /** True unless set. */
  required?: boolean;
  /** Whether the value is masked in results. True unless the type is url, number, boolean, select or email. */
  sensitive?: boolean;
  placeholder?: string;
  group?: string;
  docs_url?: string;
  allowed?: readonly string[];
  /** Used while no value is set. It is part of the bundle, so never put a secret here. */
  default_value?: string | number | boolean;
  oauth?: Record<string, unknown>;
}

const defaults = new Map<string, string>();

/** Declares the connector's credentials. Pass the result to `startServer`. */
export function defineCredentials<Declared extends Record<string, Credential>>(credentials: Declared): Declared {
  for (const [key, { default_value }] of Object.entries(credentials)) {
    if (default_value !== undefined) defaults.set(key, String(default_value));
  }
  return credentials;
}

/** A credential's value, else its default. A blank value counts as missing. */
export function optionalCredential(key: string): string | undefined {
  return [findHost()?.secret(key), defaults.get(key)].find((value) => typeof value === 'string' && value.trim() !== '');
}

/** Like {@link optionalCredential}, but a missing value ends the call with an error that says which secret to set. */
export function requireCredential(key: string, hint?: string): string {
  const value = optionalCredential(key);
  if (value !== undefined) return value;
  throw new ToolError('MISSING_CREDENTIAL', `The credential ${key} is not set.${hint ? ` ${hint}` : ''}`).suggest(
    `Ask this server's owner to set the secret ${key}. Calling again will not help until then.`,
  );
}

export function describeCredentials(credentials: Record<string, Credential>): Manifest['credentials'] {
  return Object.fromEntries(
    Object.entries(credentials).map(([key, { label, description, type, required = true, sensitive }]) => [
      key,
      { label, description, type, required, sensitive: isSensitive({ type, sensitive }) },
    ]),
  );
}
