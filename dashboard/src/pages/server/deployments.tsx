import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useList } from '../../api/queries.ts';
import { ChangeCounts, DeploymentStatus, HoldNotice, NothingDeployed, shortHash } from '../../parts/deployment.tsx';
import { RollBack } from '../../parts/release.tsx';
import { useCan, useServer } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { Section } from '../../ui/layout.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Quiet, Time } from '../../ui/text.tsx';

export function Deployments(): ReactNode {
  const server = useServer();
  return (
    <Section
      title="Deployments"
      description={
        server.kind === 'remote'
          ? 'Each is what the upstream offered at one time. Agents see the active one.'
          : 'Each is a bundle that never changes. Any earlier one can serve again.'
      }
    >
      <HoldNotice />
      <List
        label="Deployments"
        query={useList('GET /servers/{serverId}/deployments', { serverId: server.id }, { refetchInterval: 5000 })}
        columns={{
          Deployment: (deployment) => (
            <Named
              name={<Link href={serverPath(server, `deployments/${deployment.id}`)}>{shortHash(deployment)}</Link>}
            >
              <Time value={deployment.createdAt} /> {deployment.author && `by ${deployment.author.name}`}
            </Named>
          ),
          Status: (deployment) => <DeploymentStatus deployment={deployment} />,
          Changes: ChangeCounts,
          Commit: ({ commit }) =>
            commit ? <code title={commit}>{commit.replace(/^(\w{7})\w+/, '$1')}</code> : <Quiet>None</Quiet>,
        }}
        actions={useCan('developer') && ((deployment) => <RollBack deployment={deployment} look="plain" />)}
        empty={<NothingDeployed />}
      />
    </Section>
  );
}
