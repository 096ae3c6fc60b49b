import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { urlOf, type Output } from '../../api/client.ts';
import { useAll, useApi, useList } from '../../api/queries.ts';
import { GrantCell } from '../../parts/grant.tsx';
import { useTenant } from '../../shell/scope.ts';
import { Options } from '../../ui/fields.tsx';
import { useFilter } from '../../ui/filters.tsx';
import { Page, Section } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { List, Table } from '../../ui/table.tsx';
import { Badge, Named, Quiet, Time } from '../../ui/text.tsx';

type Grantee = Output<'GET /servers/{serverId}/access-review'>['grantees'][number];

const KINDS = { token: 'Agent token', person: 'Member', group: 'Group', issuer: 'JWTs' };

function Review({ serverId, grantees }: { serverId: string; grantees: Grantee[] }): ReactNode {
  const names = new Map(grantees.map(({ id, name }) => [id, name]));
  return (
    <>
      <List
        label="Callers of each tool"
        query={useList('GET /servers/{serverId}/access-review', { serverId })}
        columns={{
          Tool: ({ id, readOnly }) => <Named name={id}>{readOnly ? 'Read-only' : 'Writes'}</Named>,
          'Can be called by': ({ granteeIds }) =>
            granteeIds.length === 0 ? (
              <Quiet>Nobody</Quiet>
            ) : (
              <span className="row">
                {granteeIds.map((id) => (
                  <Badge key={id}>{names.get(id) ?? id}</Badge>
                ))}
              </span>
            ),
        }}
        empty={<Empty title="This server has no tools" text="They show here once a connector is deployed." />}
      />
      <Section title="Grants">
        <Table
          label="Grants"
          rows={grantees}
          columns={{
            Who: ({ name, detail }) => <Named name={name}>{detail}</Named>,
            Kind: ({ kind }) => KINDS[kind],
            'May use': ({ patterns, readOnly }) => <GrantCell tools={patterns} readOnly={readOnly} />,
            'Last used': ({ kind, lastUsedAt }) => kind === 'token' && <Time value={lastUsedAt} />,
            Expires: ({ expiresAt }) => <Time value={expiresAt} />,
          }}
          empty={
            <Empty title="Nothing is granted" text="The server has no agent token, and its access list is empty." />
          }
        />
      </Section>
    </>
  );
}

function ServerReview({ serverId }: { serverId: string }): ReactNode {
  return (
    <Loaded query={useApi('GET /servers/{serverId}/access-review', { serverId, limit: 1 })}>
      {({ grantees }) => <Review serverId={serverId} grantees={grantees} />}
    </Loaded>
  );
}

export function AccessReview(): ReactNode {
  const { id: tenantId } = useTenant();
  const [chosen, choose] = useFilter('server');
  const download = (
    <a className="button" href={urlOf('GET /tenants/{tenantId}/access-review.csv', { tenantId })} download>
      <Download /> Export every server
    </a>
  );
  return (
    <Page
      title="Access review"
      description="Who and what can call each tool, by the rules that the gateway applies."
      actions={download}
    >
      <Loaded query={useAll('GET /tenants/{tenantId}/servers', { tenantId })}>
        {(servers) => {
          const serverId = chosen || (servers.find(({ activeDeploymentId }) => activeDeploymentId) ?? servers[0])?.id;
          if (!serverId) return <Empty title="Nothing to review" text="This tenant has no servers yet." />;
          return (
            <>
              <div className="filters">
                <select aria-label="Server" value={serverId} onChange={({ target }) => choose(target.value)}>
                  <Options options={servers.map(({ id, name }) => [id, name])} />
                </select>
              </div>
              <ServerReview serverId={serverId} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
