import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Item } from '../api/client.ts';
import { useApi } from '../api/queries.ts';
import { useServer } from '../shell/scope.ts';
import { serverPath } from '../shell/urls.ts';
import { formatCode } from '../ui/format.ts';
import { Notice } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Table } from '../ui/table.tsx';
import { Badge, Named, Quiet, Status } from '../ui/text.tsx';

export type Deployment = Item<'GET /servers/{serverId}/deployments'>;

const SEVERITY_TONES = { breaking: 'danger', risky: 'warning', safe: 'good', cosmetic: 'neutral' } as const;
const STATUSES = {
  active: ['good', 'Active'],
  held: ['warning', 'Awaiting approval'],
  retired: ['neutral', 'Retired'],
  dropped: ['neutral', 'Never served'],
} as const;

export function shortHash({ hash }: Deployment): string {
  return hash.slice(0, 8);
}

export function DeploymentStatus({ deployment }: { deployment: Deployment }): ReactNode {
  const [tone, text] = STATUSES[deployment.status];
  return <Status tone={tone}>{text}</Status>;
}

export function ChangeCounts({ counts, baseId }: Deployment): ReactNode {
  if (!baseId) return <Quiet>First deployment</Quiet>;
  const found = Object.entries(SEVERITY_TONES).filter(([severity]) => counts?.[severity]);
  if (found.length === 0) return <Quiet>Same contract</Quiet>;
  return (
    <span className="row">
      {found.map(([severity, tone]) => (
        <Badge key={severity} tone={tone}>
          {counts?.[severity]} {severity}
        </Badge>
      ))}
    </span>
  );
}

function Edit({ description, before, after }: { description: string; before?: string; after?: string }): ReactNode {
  const sentence = description.charAt(0).toUpperCase() + description.slice(1);
  if (before === undefined && after === undefined) return sentence;
  // A description cuts long values short, and a reworded text is where an instruction to the agent would hide.
  return (
    <div className="stack tight">
      {sentence}
      <div className="edit">
        {before !== undefined && <del className="danger">{before}</del>}
        {after !== undefined && <ins className="good">{after}</ins>}
      </div>
    </div>
  );
}

/** What a deployment changes in the contract: against `from`, or else against the one that it replaced. */
export function Diff({ deploymentId, from }: { deploymentId: string; from?: string }): ReactNode {
  const { id: serverId } = useServer();
  return (
    <Loaded query={useApi('GET /servers/{serverId}/deployments/{deploymentId}/diff', { serverId, deploymentId, from })}>
      {({ changes, counts }) => (
        <>
          {Object.values(counts).reduce((sum, count) => sum + count, 0) > changes.length && (
            <Notice tone="warning">Only the {changes.length} most severe changes are shown.</Notice>
          )}
          <Table
            label="Changes"
            rows={changes}
            columns={{
              What: ({ name, kind }) => <Named name={name}>{formatCode(kind)}</Named>,
              Class: ({ severity }) => <Badge tone={SEVERITY_TONES[severity]}>{formatCode(severity)}</Badge>,
              Change: (change) => <Edit {...change} />,
            }}
            empty={<Empty title="The contract is the same" text="Only code differs, which a contract does not show." />}
          />
        </>
      )}
    </Loaded>
  );
}

export function HoldNotice(): ReactNode {
  const server = useServer();
  const hold = useApi('GET /servers/{serverId}/hold', { serverId: server.id }, { refetchInterval: 5000 }).data?.hold;
  if (!hold) return null;
  const review = (
    <Link className="button" href={serverPath(server, `deployments/${hold.deployment.id}`)}>
      Review
    </Link>
  );
  return (
    <Notice tone="warning" action={review}>
      {server.kind === 'remote' && hold.via === 'deploy'
        ? 'The upstream has changed what it offers. Agents see none of that until an admin approves it.'
        : `A ${hold.via === 'deploy' ? 'deployment' : hold.via} by ${hold.requester.name} awaits approval.`}
    </Notice>
  );
}

export function NothingDeployed(): ReactNode {
  const server = useServer();
  if (server.kind === 'remote')
    return <Empty title="The upstream has listed nothing yet" text="Its status is on the Overview tab." />;
  return (
    <Empty title="Nothing is deployed yet" text="Deploy a connector from your terminal. It takes three commands.">
      <Link className="button primary" href={serverPath(server)}>
        Show me how
      </Link>
    </Empty>
  );
}
