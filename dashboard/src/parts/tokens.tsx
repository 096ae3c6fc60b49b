import type { ReactNode } from 'react';
import { call, type Item } from '../api/client.ts';
import { Confirm, reveal } from '../ui/dialog.tsx';
import { Select } from '../ui/fields.tsx';
import { formatRelative } from '../ui/format.ts';
import { Status, Time } from '../ui/text.tsx';
import type { Values } from '../ui/values.ts';

type Token = Item<'GET /servers/{serverId}/tokens'>;

const DAY_MS = 86_400_000;
const LIFETIMES = [7, 30, 90, 365].map((days) => [String(days), `In ${days} days`] as const);

export function ExpiryField(): ReactNode {
  return <Select name="days" label="Expires" defaultValue="90" options={[...LIFETIMES, ['0', 'Never']]} />;
}

export function readExpiry(values: Values): string | undefined {
  const days = values.number('days');
  return days ? new Date(Date.now() + days * DAY_MS).toISOString() : undefined;
}

function isLive({ revokedAt, expiresAt }: Token): boolean {
  return !revokedAt && !(expiresAt && Date.parse(expiresAt) <= Date.now());
}

function TokenStatus({ token }: { token: Token }): ReactNode {
  if (!isLive(token)) return <Status tone="neutral">{token.revokedAt ? 'Revoked' : 'Expired'}</Status>;
  const tone = token.replacedBy ? 'warning' : 'good';
  return <Status tone={tone}>{token.expiresAt ? `Expires ${formatRelative(token.expiresAt)}` : 'Active'}</Status>;
}

export const TOKEN_COLUMNS = {
  Status: (token: Token): ReactNode => <TokenStatus token={token} />,
  'Last used': (token: Token): ReactNode => <Time value={token.lastUsedAt} />,
};

export function TokenActions({ token }: { token: Token }): ReactNode {
  if (!isLive(token)) return null;
  const { id: tokenId, name, replacedBy } = token;
  return (
    <>
      {!replacedBy && (
        <Confirm
          verb="Rotate"
          look="plain"
          title={`Rotate ${name}?`}
          description="You get a new token with the same settings. The old one works for one more hour."
          action={() => call('POST /tokens/{tokenId}/rotate', { tokenId, body: {} })}
          onDone={(rotated) => reveal('token', rotated.token)}
        />
      )}
      <Confirm
        verb="Revoke"
        title={`Revoke ${name}?`}
        description="Whatever uses it is refused at once. This cannot be undone."
        action={() => call('DELETE /tokens/{tokenId}', { tokenId })}
        done="Token revoked"
      />
    </>
  );
}
