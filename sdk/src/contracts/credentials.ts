/** The types of credential whose value is no secret. */
export const PLAIN_CREDENTIAL_TYPES = ['url', 'number', 'boolean', 'select', 'email'] as const;

/** A credential is masked unless its type is plain, or its author says otherwise. */
export function isSensitive({ type, sensitive }: { type?: string; sensitive?: boolean }): boolean {
  return sensitive ?? !PLAIN_CREDENTIAL_TYPES.some((plain) => plain === type);
}
