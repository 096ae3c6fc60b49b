import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client.ts';
import { useAll, useApi, useChange } from '../../api/queries.ts';
import { CLI, CLIENTS, describeSetup, toSlug, whyUnreachable } from '../../parts/clients.ts';
import { HoldNotice, shortHash } from '../../parts/deployment.tsx';
import { useOffer } from '../../parts/offer.tsx';
import { Charts } from '../../parts/usage.tsx';
import { useCan, useMe, useServer } from '../../shell/scope.ts';
import { PUBLIC_URL, serverPath, tenantPath } from '../../shell/urls.ts';
import { Code } from '../../ui/code.tsx';
import { useChoice } from '../../ui/filters.tsx';
import { formatCount } from '../../ui/format.ts';
import { Card, Notice, Switcher } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Facts, Quiet, Time } from '../../ui/text.tsx';
import { VirtualMembers } from './members.tsx';
import { RemoteUpstream } from './remote.tsx';

const FIRST_TOKEN_LIFE_MS = 90 * 86_400_000;

function FirstDeploy(): ReactNode {
  const { id: serverId, name } = useServer();
  const me = useMe();
  const canDeploy = useCan('developer');
  const { mutate, data, error, isPending } = useChange(() => {
    const expiresAt = new Date(Date.now() + FIRST_TOKEN_LIFE_MS).toISOString();
    const body = { name: `${me.name.slice(0, 60)}'s terminal`, kind: 'deploy', expiresAt } as const;
    return call('POST /servers/{serverId}/tokens', { serverId, body });
  });
  const folder = toSlug(name);
  return (
    <Card title="Deploy a connector" description="Run these in your Fusegate checkout. This page moves on by itself.">
      <ol className="steps">
        <li>
          <strong>Start a project</strong>
          <Code label="create command">{`${CLI} create ${folder} --yes`}</Code>
        </li>
        <li>
          <strong>Point it at this server</strong>
          {data ? (
            <>
              <Code label="remote command">
                {`${CLI} remote ${PUBLIC_URL} --server-id ${serverId} --token ${data.token} --cwd ${folder}`}
              </Code>
              <small>The token is shown only this once, and lasts 90 days.</small>
            </>
          ) : canDeploy ? (
            <button type="button" className="button primary" onClick={() => isPending || mutate(undefined)}>
              Create a deploy token
            </button>
          ) : (
            <Quiet>This takes a deploy token, which a developer can create.</Quiet>
          )}
          {error && <Notice tone="danger">{error.message}</Notice>}
        </li>
        <li>
          <strong>Deploy</strong>
          <Code label="deploy command">{`${CLI} deploy --cwd ${folder}`}</Code>
        </li>
      </ol>
    </Card>
  );
}

function Serving({ deploymentId }: { deploymentId: string }): ReactNode {
  const server = useServer();
  const offer = useOffer().data;
  const missing = offer?.credentials.filter((credential) => credential.missing).map(({ name }) => name) ?? [];
  const query = useApi('GET /servers/{serverId}/deployments/{deploymentId}', { serverId: server.id, deploymentId });
  const link = (tab: string, text: string): ReactNode => (
    <Link className="button" href={serverPath(server, tab)}>
      {text}
    </Link>
  );
  return (
    <>
      {missing.length > 0 && (
        <Notice tone="warning" action={link('secrets', 'Set secrets')}>
          The connector needs {missing.join(', ')}, which {missing.length === 1 ? 'is' : 'are'} not set.
        </Notice>
      )}
      <Loaded query={query}>
        {(deployment) => (
          <Card title="Now serving" actions={link('playground', 'Try a tool')}>
            <Facts
              facts={{
                Connector: offer?.connector && `${offer.connector.name} ${offer.connector.version}`,
                Offers: offer && (
                  <Link href={serverPath(server, 'tools')}>{formatCount(offer.tools.length, 'tool')}</Link>
                ),
                Deployment: (
                  <Link href={serverPath(server, `deployments/${deploymentId}`)}>{shortHash(deployment)}</Link>
                ),
                Since: (
                  <>
                    <Time value={deployment.activatedAt} /> {deployment.author && `by ${deployment.author.name}`}
                  </>
                ),
              }}
            />
          </Card>
        )}
      </Loaded>
    </>
  );
}

function StopNotice(): ReactNode {
  const { id, tenantId } = useServer();
  const switches = useAll('GET /tenants/{tenantId}/kill-switches', { tenantId }).data ?? [];
  const holding = switches.filter(({ serverId }) => (serverId ?? id) === id);
  if (holding.length === 0) return null;
  const isWhole = holding.some(({ tool, principalId }) => !tool && !principalId);
  const view = (
    <Link className="button" href={tenantPath(tenantId, 'kill-switches')}>
      View
    </Link>
  );
  return (
    <Notice tone="warning" action={view}>
      A kill switch stops {isWhole ? 'every call' : 'some calls'} to this server.
    </Notice>
  );
}

function Traffic(): ReactNode {
  const { id: serverId, tenantId } = useServer();
  const { data } = useApi('GET /tenants/{tenantId}/usage', { tenantId, serverId, range: '24h', top: 0 });
  return data && data.total.calls > 0 && <Charts report={data} />;
}

function Connect(): ReactNode {
  const server = useServer();
  const [client, setClient] = useChoice('client', CLIENTS);
  const { steps, text, isCloud } = describeSetup(client, server);
  const obstacle = whyUnreachable(server.url);
  const description = (
    <>
      People on the <Link href={serverPath(server, 'access')}>access list</Link> sign in through their browser. A script
      sends an <Link href={serverPath(server, 'tokens')}>agent token</Link> instead.
    </>
  );
  return (
    <Card title="Connect an agent" description={description}>
      <Switcher label="Client" choices={CLIENTS} value={client} onChange={setClient} />
      <p>{steps}</p>
      <Code label={`${client} configuration`}>{text}</Code>
      {isCloud && obstacle && (
        <Notice tone="warning">
          {client} connects from the cloud, and cannot reach this URL: {obstacle}. Choose a client that runs on your
          computer, or serve Fusegate at a public HTTPS address and set <code>FUSEGATE_PUBLIC_URL</code>.
        </Notice>
      )}
    </Card>
  );
}

export function Overview(): ReactNode {
  const { activeDeploymentId, kind } = useServer();
  return (
    <>
      <StopNotice />
      <HoldNotice />
      {kind === 'remote' && <RemoteUpstream />}
      {kind === 'virtual' && <VirtualMembers />}
      {activeDeploymentId ? <Serving deploymentId={activeDeploymentId} /> : kind === 'hosted' && <FirstDeploy />}
      <Traffic />
      <Connect />
    </>
  );
}
