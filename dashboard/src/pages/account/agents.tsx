import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { AgentName, CONNECTION_COLUMNS, Disconnect } from '../../parts/connections.tsx';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';

export function Agents(): ReactNode {
  return (
    <Page title="Connected agents" description="The apps that you have let act for you.">
      <List
        label="Connected agents"
        query={useList('GET /me/connections', {})}
        columns={{ Agent: AgentName, Uses: ({ server }) => server?.name ?? 'The admin API', ...CONNECTION_COLUMNS }}
        actions={({ id: connectionId, clientName }) => (
          <Disconnect
            name={clientName}
            action={() => call('DELETE /me/connections/{connectionId}', { connectionId })}
          />
        )}
        empty={
          <Empty
            title="You have connected no agent"
            text="Give a server's URL to Claude, ChatGPT, Cursor or VS Code. It shows here once you have signed in."
          />
        }
      />
    </Page>
  );
}
