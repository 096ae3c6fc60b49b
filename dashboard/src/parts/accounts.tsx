import type { ReactNode } from 'react';
import type { Item } from '../api/client.ts';
import { Confirm } from '../ui/dialog.tsx';
import { Chips, Time } from '../ui/text.tsx';

type Account = Item<'GET /me/accounts'>;

export const ACCOUNT_COLUMNS = {
  Scopes: ({ scopes }: Account): ReactNode => <Chips values={scopes} none="The provider's default" />,
  Connected: ({ createdAt }: Account): ReactNode => <Time value={createdAt} />,
  Refreshed: ({ refreshedAt }: Account): ReactNode => <Time value={refreshedAt} />,
};

export function DisconnectAccount({ whose, action }: { whose: string; action: () => Promise<unknown> }): ReactNode {
  return (
    <Confirm
      verb="Disconnect"
      title={`Disconnect ${whose} account?`}
      description="Its tokens are deleted at once, and revoked where the provider allows. The next call asks to connect again."
      action={action}
      done="Account disconnected"
    />
  );
}
