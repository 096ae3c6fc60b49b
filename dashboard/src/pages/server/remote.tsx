import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useApi, useChange } from '../../api/queries.ts';
import { useCan, useServer } from '../../shell/scope.ts';
import { Opener } from '../../ui/dialog.tsx';
import { Card, Notice, Warnings } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Chips, Facts, Status, Time } from '../../ui/text.tsx';
import { ClientCertificate } from './client-certificate.tsx';
import { ChangeRemote, type Remote } from './remote-form.tsx';

const STATUSES = {
  connecting: ['neutral', 'No answer yet'],
  ok: ['good', 'As approved'],
  changed: ['warning', 'Differs from what is approved'],
  failing: ['danger', 'Failing'],
} as const;

function Details({ remote }: { remote: Remote }): ReactNode {
  const { id: serverId } = useServer();
  const { mutate, error, isPending } = useChange(() => call('POST /servers/{serverId}/remote/refresh', { serverId }));
  const [tone, status] = STATUSES[remote.status];
  const actions = (
    <>
      {useCan('admin') && <Opener dialog={<ChangeRemote remote={remote} />}>Change</Opener>}
      {useCan('developer') && (
        <button type="button" className="button" onClick={() => isPending || mutate(undefined)}>
          {isPending ? 'Checking…' : 'Check now'}
        </button>
      )}
    </>
  );
  const problem = error?.message ?? remote.error;
  return (
    <Card title="Upstream" description="The outside server that answers this server's calls." actions={actions}>
      {problem && <Notice tone="danger">{problem}</Notice>}
      <Warnings warnings={[...new Set(remote.warnings)]} />
      <Facts
        facts={{
          Status: <Status tone={tone}>{status}</Status>,
          URL: <code>{remote.url}</code>,
          Headers: <Chips values={remote.headerNames} none="None" />,
          Protocol: remote.protocolVersion,
          Checked: <Time value={remote.checkedAt} />,
          'Withheld tools': remote.withheldTools.length > 0 && <Chips values={remote.withheldTools} none="None" />,
        }}
      />
    </Card>
  );
}

export function RemoteUpstream(): ReactNode {
  const query = useApi('GET /servers/{serverId}/remote', { serverId: useServer().id }, { refetchInterval: 5000 });
  return (
    <Loaded query={query}>
      {({ remote }) =>
        remote && (
          <>
            <Details remote={remote} />
            <ClientCertificate />
          </>
        )
      }
    </Loaded>
  );
}
