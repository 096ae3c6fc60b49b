import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { call, type Item } from '../../api/client.ts';
import { useApi, useList } from '../../api/queries.ts';
import { useCan, useTenant } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { Sparkline } from '../../ui/chart.tsx';
import { FormDialog, Opener } from '../../ui/dialog.tsx';
import { Input } from '../../ui/fields.tsx';
import { TextFilter, useFilter } from '../../ui/filters.tsx';
import { formatCode, formatNumber } from '../../ui/format.ts';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Badge, Named, Quiet, Status, Time } from '../../ui/text.tsx';
import { CreateVirtualServer } from '../server/members-form.tsx';
import { CreateRemoteServer } from '../server/remote-form.tsx';

type Row = Item<'GET /tenants/{tenantId}/servers'>;

const HEALTH_BATCH = 50;
const HEALTH_TONES = { idle: 'accent', healthy: 'good', degraded: 'warning', failing: 'danger' } as const;

function CreateServer(): ReactNode {
  const { id: tenantId } = useTenant();
  const [, navigate] = useLocation();
  return (
    <FormDialog
      title="Create a server"
      description="A server is one URL for agents, with its own deployments, tokens and secrets."
      submit="Create"
      onSubmit={(values) => call('POST /tenants/{tenantId}/servers', { tenantId, body: { name: values.text('name') } })}
      onDone={(server) => navigate(serverPath(server))}
    >
      <Input name="name" label="Name" placeholder="billing" />
    </FormDialog>
  );
}

/** Rows of one batch ask with the same ids, and so share one request. */
function useHealth(server: Row, servers: Row[]): Item<'GET /tenants/{tenantId}/usage/health'> | undefined {
  const start = Math.floor(servers.indexOf(server) / HEALTH_BATCH) * HEALTH_BATCH;
  const serverIds = servers
    .slice(start, start + HEALTH_BATCH)
    .map(({ id }) => id)
    .join();
  const { data } = useApi('GET /tenants/{tenantId}/usage/health', {
    tenantId: server.tenantId,
    serverIds,
    range: '24h',
  });
  return data?.items.find(({ serverId }) => serverId === server.id);
}

function Health({ server, servers }: { server: Row; servers: Row[] }): ReactNode {
  const health = useHealth(server, servers);
  if (!server.enabled) return <Status tone="danger">Disabled</Status>;
  if (!server.activeDeploymentId && server.kind !== 'virtual')
    return <Status tone="neutral">{server.kind === 'remote' ? 'Not connected' : 'Not deployed'}</Status>;
  if (!health) return <Status tone="neutral">Deployed</Status>;
  return <Status tone={HEALTH_TONES[health.status]}>{formatCode(health.status)}</Status>;
}

function Traffic({ server, servers }: { server: Row; servers: Row[] }): ReactNode {
  const health = useHealth(server, servers);
  if (!health?.calls) return health && <Quiet>None</Quiet>;
  return (
    <span className="row">
      <Sparkline values={health.callsByStep} /> {formatNumber(health.calls)}
    </span>
  );
}

export function Servers(): ReactNode {
  const { id: tenantId } = useTenant();
  const [search] = useFilter('search');
  const query = useList('GET /tenants/{tenantId}/servers', { tenantId, search });
  const servers = query.data ?? [];
  const create = useCan('developer') && (
    <>
      <Opener dialog={<CreateRemoteServer />}>Add remote server</Opener>
      <Opener dialog={<CreateVirtualServer />}>Combine servers</Opener>
      <Opener look="primary" dialog={<CreateServer />}>
        Create server
      </Opener>
    </>
  );
  return (
    <Page title="Servers" actions={create}>
      <div className="filters">
        <TextFilter name="search" label="Search by name" />
      </div>
      <List
        label="Servers"
        query={query}
        columns={{
          Server: (server) => <Named name={<Link href={serverPath(server)}>{server.name}</Link>}>{server.id}</Named>,
          Health: (server) => (
            <span className="row">
              <Health server={server} servers={servers} />
              {server.kind !== 'hosted' && <Badge>{formatCode(server.kind)}</Badge>}
              {server.hasHold && <Badge tone="warning">Awaits approval</Badge>}
            </span>
          ),
          'Calls, 24 h': (server) => <Traffic server={server} servers={servers} />,
          Created: ({ createdAt }) => <Time value={createdAt} />,
        }}
        empty={
          search ? (
            <Empty title="No server has such a name" text="Try a shorter part of it." />
          ) : (
            <Empty
              title="No servers yet"
              text="Create one, and its page gives you the commands that deploy a connector."
            />
          )
        }
      />
    </Page>
  );
}
