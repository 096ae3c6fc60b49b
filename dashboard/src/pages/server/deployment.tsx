import type { ReactNode } from 'react';
import { Link, useParams } from 'wouter';
import { call, type Output } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { DeploymentStatus, Diff, shortHash, type Deployment } from '../../parts/deployment.tsx';
import { Promote, RollBack } from '../../parts/release.tsx';
import { useCan, useServer } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { Confirm, Opener } from '../../ui/dialog.tsx';
import { Card, Notice, Section } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Facts, Time } from '../../ui/text.tsx';

type Hold = NonNullable<Output<'GET /servers/{serverId}/hold'>['hold']>;

function Decision({ hold }: { hold: Hold }): ReactNode {
  const ids = { serverId: useServer().id, holdId: hold.id };
  return (
    <>
      <Confirm
        verb="Reject"
        look="danger"
        title={`Reject ${shortHash(hold.deployment)}?`}
        description="The active deployment keeps serving."
        action={() => call('POST /servers/{serverId}/holds/{holdId}/reject', ids)}
        done="Deployment rejected"
      />
      {!hold.whyNotYou && (
        <Confirm
          verb="Approve"
          look="primary"
          title={`Approve ${shortHash(hold.deployment)}?`}
          description="It serves at once, and the audit log names you as its approver."
          action={() => call('POST /servers/{serverId}/holds/{holdId}/approve', ids)}
          done="Deployment approved"
        />
      )}
    </>
  );
}

function Details({ deployment, hold }: { deployment: Deployment; hold: Hold | undefined }): ReactNode {
  const { tenantId, kind } = useServer();
  const { id, hash, status, author, approver, commit, promotedFromId, baseId } = deployment;
  const actions = useCan('developer') && (
    <>
      {kind === 'hosted' && (status === 'active' || status === 'retired') && (
        <Opener dialog={<Promote deployment={deployment} />}>Promote</Opener>
      )}
      {hold ? <Decision hold={hold} /> : <RollBack deployment={deployment} look="primary" />}
    </>
  );
  return (
    <>
      {hold?.whyNotYou && <Notice tone="accent">{hold.whyNotYou}</Notice>}
      <Card title={`Deployment ${shortHash(deployment)}`} actions={actions}>
        <Facts
          facts={{
            Status: <DeploymentStatus deployment={deployment} />,
            Author: author?.name,
            Created: <Time value={deployment.createdAt} exact />,
            'Last activated': deployment.activatedAt && <Time value={deployment.activatedAt} exact />,
            'Asked for by': hold?.requester.name,
            'Approved by': approver?.name,
            Origin: promotedFromId && (
              <Link href={serverPath({ id: promotedFromId, tenantId }, 'deployments')}>
                Promoted from another server
              </Link>
            ),
            Commit: commit && <code>{commit}</code>,
            'SHA-256': <code>{hash}</code>,
          }}
        />
      </Card>
      <Section
        title="Changes to the contract"
        description="Read new and reworded descriptions too: agents take them as instructions."
      >
        {baseId || hold ? (
          <Diff deploymentId={id} from={baseId ?? undefined} />
        ) : (
          <Empty title="Nothing to compare with" text="This was the server's first deployment." />
        )}
      </Section>
    </>
  );
}

export function DeploymentPage(): ReactNode {
  const { id: serverId } = useServer();
  const { deploymentId } = useParams<{ deploymentId: string }>();
  const query = useApi('GET /servers/{serverId}/deployments/{deploymentId}', { serverId, deploymentId });
  const held = useApi('GET /servers/{serverId}/hold', { serverId });
  // A hold's id stands for one diff, so the diff that is shown comes from the same answer as that id.
  return (
    <Loaded query={held}>
      {({ hold }) =>
        hold?.deployment.id === deploymentId ? (
          <Details deployment={hold.deployment} hold={hold} />
        ) : (
          <Loaded query={query}>{(deployment) => <Details deployment={deployment} hold={undefined} />}</Loaded>
        )
      }
    </Loaded>
  );
}
