import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { ACCOUNT_COLUMNS, DisconnectAccount } from '../../parts/accounts.tsx';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named } from '../../ui/text.tsx';

export function MyAccounts(): ReactNode {
  return (
    <Page title="Connected accounts" description="The services at which a server acts as you.">
      <List
        label="Connected accounts"
        query={useList('GET /me/accounts', {})}
        columns={{
          Account: ({ providerName }) => <Named name={providerName} />,
          'Used by': ({ server }) => server.name,
          ...ACCOUNT_COLUMNS,
        }}
        actions={({ id: accountId, providerName }) => (
          <DisconnectAccount
            whose={`your ${providerName}`}
            action={() => call('DELETE /me/accounts/{accountId}', { accountId })}
          />
        )}
        empty={
          <Empty
            title="You have connected no account"
            text="When a tool needs your own account at another service, your agent gives you a link to connect it."
          />
        }
      />
    </Page>
  );
}
