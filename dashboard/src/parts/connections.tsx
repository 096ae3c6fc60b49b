import type { ReactNode } from 'react';
import type { Item } from '../api/client.ts';
import { Confirm } from '../ui/dialog.tsx';
import { Named, Time } from '../ui/text.tsx';

type Connection = Item<'GET /me/connections'>;

export function AgentName({ clientName, clientId }: Connection): ReactNode {
  return <Named name={clientName}>{clientId !== clientName && clientId}</Named>;
}

export const CONNECTION_COLUMNS = {
  'Last used': ({ lastUsedAt }: Connection): ReactNode => <Time value={lastUsedAt} />,
  Expires: ({ expiresAt }: Connection): ReactNode => <Time value={expiresAt} />,
};

export function Disconnect({ name, action }: { name: string; action: () => Promise<unknown> }): ReactNode {
  return (
    <Confirm
      verb="Disconnect"
      title={`Disconnect ${name}?`}
      description="It is refused at once, and needs a new sign-in to connect again."
      action={action}
      done="Agent disconnected"
    />
  );
}
