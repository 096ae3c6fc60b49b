import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { call } from '../api/client.ts';
import { useServer } from '../shell/scope.ts';
import { serverPath } from '../shell/urls.ts';
import { Confirm, FormDialog } from '../ui/dialog.tsx';
import { Select } from '../ui/fields.tsx';
import { Diff, shortHash, type Deployment } from './deployment.tsx';
import { useServers } from './lookups.ts';

function describeRelease(deployment: Deployment): string {
  return `${shortHash(deployment)} ${deployment.active ? 'is now serving' : 'awaits approval'}`;
}

export function RollBack({ deployment, look }: { deployment: Deployment; look: 'plain' | 'primary' }): ReactNode {
  const { id: serverId, activeDeploymentId, approval } = useServer();
  if (deployment.status !== 'retired') return null;
  return (
    <Confirm
      verb="Roll back"
      look={look}
      title={`Roll back to ${shortHash(deployment)}?`}
      description={`It serves at once${approval === 'off' ? '' : ', unless it needs approval'}. This is what changes for agents.`}
      action={() => call('POST /servers/{serverId}/rollback', { serverId, body: { deploymentId: deployment.id } })}
      done={describeRelease}
    >
      <Diff deploymentId={deployment.id} from={activeDeploymentId ?? undefined} />
    </Confirm>
  );
}

export function Promote({ deployment }: { deployment: Deployment }): ReactNode {
  const { id: fromServerId, tenantId } = useServer();
  const [, navigate] = useLocation();
  const targets = useServers(tenantId).options.filter(([id]) => id !== fromServerId);
  return (
    <FormDialog
      title={`Promote ${shortHash(deployment)}`}
      description="The other server gets this very bundle. It keeps its own secrets, and its own rule for approval."
      submit="Promote"
      onSubmit={async (values) => {
        const serverId = values.text('server');
        const body = { fromServerId, deploymentId: deployment.id };
        return { ...(await call('POST /servers/{serverId}/promote', { serverId, body })), serverId };
      }}
      done={describeRelease}
      onDone={({ serverId, warnings }) => {
        if (warnings.length === 0) navigate(serverPath({ id: serverId, tenantId }, 'deployments'));
      }}
    >
      <Select name="server" label="To the server" options={[['', 'Choose a server'], ...targets]} />
    </FormDialog>
  );
}
