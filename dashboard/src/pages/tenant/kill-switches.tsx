import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { useServers } from '../../parts/lookups.ts';
import { StopCalls } from '../../parts/stop-calls.tsx';
import { useCan, useTenant } from '../../shell/scope.ts';
import { Confirm, Opener } from '../../ui/dialog.tsx';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Quiet, Time } from '../../ui/text.tsx';

export function KillSwitches(): ReactNode {
  const { id: tenantId } = useTenant();
  const servers = useServers(tenantId);
  const canManage = useCan('admin');
  return (
    <Page
      title="Kill switches"
      description="Stop a server, a tool or one caller at once, on every node. Nothing is lost, and a switch can be lifted."
      actions={
        canManage && (
          <Opener look="danger" dialog={<StopCalls />}>
            Stop calls
          </Opener>
        )
      }
    >
      <List
        label="Kill switches"
        query={useList('GET /tenants/{tenantId}/kill-switches', { tenantId })}
        columns={{
          Server: ({ serverId, reason }) => (
            <Named name={serverId ? servers.nameOf(serverId) : 'Every server'}>{reason}</Named>
          ),
          Tool: ({ tool }) => (tool ? <code>{tool}</code> : <Quiet>Every tool</Quiet>),
          Principal: ({ principalId }) => (principalId ? <code>{principalId}</code> : <Quiet>Everyone</Quiet>),
          Since: ({ createdAt }) => <Time value={createdAt} />,
        }}
        actions={
          canManage &&
          (({ id: switchId }) => (
            <Confirm
              verb="Lift"
              look="plain"
              title="Lift this kill switch?"
              description="The calls that it stops run again at once."
              action={() => call('DELETE /tenants/{tenantId}/kill-switches/{switchId}', { tenantId, switchId })}
              done="Kill switch lifted"
            />
          ))
        }
        empty={<Empty title="Nothing is stopped" text="If an agent or a tool misbehaves, stop it here first." />}
      />
    </Page>
  );
}
