/** Where a person connects their account. It grants nothing: the page works only for that person, signed in. */
export function connectUrlOf(
  publicUrl: string,
  { serverId, personId }: { serverId: string; personId: string },
): string {
  return `${publicUrl}/api/v1/auth/accounts/connect/${serverId}/${personId}`;
}
