import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Output } from '../../api/client.ts';
import { useApi, useList } from '../../api/queries.ts';
import { operatorDoor, OWN_LOG } from '../../parts/audit/door.ts';
import { Retention } from '../../parts/audit/retention.tsx';
import { useTenants } from '../../parts/lookups.ts';
import { AddSink, KINDS, type SinkDoor } from '../../parts/sinks/forms.tsx';
import { PROGRESS_COLUMNS, SinkList } from '../../parts/sinks/list.tsx';
import { tenantPath } from '../../shell/urls.ts';
import { Opener } from '../../ui/dialog.tsx';
import { formatBytes, formatCode, formatCount, formatNumber } from '../../ui/format.ts';
import { Page, Section } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { List, Table } from '../../ui/table.tsx';
import { Figures, Named, Status, Time } from '../../ui/text.tsx';

const LIVE = { refetchInterval: 5000 };
const OWN_SINKS: SinkDoor = { base: '/operator/sinks', ids: {} };

/** Every node has these. Native code that gets out of an isolate is held only by one more. */
const INNER_WALLS = ['isolate', 'process'];

function Walls({ walls }: { walls: string[] }): ReactNode {
  if (walls.some((wall) => !INNER_WALLS.includes(wall))) return <Status tone="good">{walls.join(', ')}</Status>;
  return <Status tone="warning">{walls.join(', ')}, and no jail</Status>;
}

function Nodes({ stores, nodes, backlog }: Output<'GET /health'>): ReactNode {
  const answering = Object.entries(stores).map(([name, isUp]) => [
    formatCode(name),
    <Status key={name} tone={isUp ? 'good' : 'danger'}>
      {isUp ? 'Up' : 'Down'}
    </Status>,
  ]);
  return (
    <>
      <Figures
        figures={{
          ...Object.fromEntries(answering),
          Nodes: nodes.length,
          Workers: nodes.reduce((sum, { sandbox }) => sum + sandbox.workers, 0),
          'Audit backlog': backlog ? formatCount(backlog.events, 'event') : 'Unknown',
        }}
      />
      <Table
        label="Nodes"
        rows={nodes}
        columns={{
          Node: ({ host, roles }) => <Named name={host}>{roles.join(', ')}</Named>,
          Walls,
          Memory: ({ memoryBytes }) => formatBytes(memoryBytes),
          Workers: ({ sandbox }) => `${sandbox.workers}, using ${formatBytes(sandbox.memoryBytes)}`,
          Isolates: ({ sandbox }) => formatNumber(sandbox.isolates),
          Crashes: ({ sandbox }) => formatNumber(sandbox.crashes),
          Started: ({ startedAt }) => <Time value={startedAt} />,
        }}
      />
    </>
  );
}

export function System(): ReactNode {
  const tenants = useTenants();
  return (
    <Page title="System">
      <Loaded query={useApi('GET /health', {}, LIVE)}>{(health) => <Nodes {...health} />}</Loaded>
      <Section title="Tenants' sinks">
        <List
          label="Tenants' sinks"
          query={useList('GET /sinks', {}, LIVE)}
          columns={{
            Sink: ({ name, kind }) => <Named name={name}>{KINDS[kind].name}</Named>,
            Tenant: ({ tenantId }) => <Link href={tenantPath(tenantId, 'sinks')}>{tenants.nameOf(tenantId)}</Link>,
            ...PROGRESS_COLUMNS,
          }}
          empty={<Empty title="No tenant has a sink" text="A tenant's admins add them, under Sinks." />}
        />
      </Section>
      <Section
        title="Sinks of the operator's log"
        actions={<Opener dialog={<AddSink door={OWN_SINKS} />}>Add sink</Opener>}
      >
        <SinkList door={OWN_SINKS} canManage />
      </Section>
      <Retention title="Retention of the operator's log" door={operatorDoor(OWN_LOG)} />
    </Page>
  );
}
