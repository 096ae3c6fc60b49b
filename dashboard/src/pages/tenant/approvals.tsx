import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useList } from '../../api/queries.ts';
import { CallApprovalStatus, Caller, type CallApproval } from '../../parts/call-approval.tsx';
import { useCan, useTenant } from '../../shell/scope.ts';
import { tenantPath } from '../../shell/urls.ts';
import { Page, Section } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Quiet, Time } from '../../ui/text.tsx';
import { ApprovalWebhook } from './approval-webhook.tsx';

const LIVE = { refetchInterval: 5000 };

const COLUMNS = {
  Call: ({ id, tenantId, tool, route }: CallApproval) => (
    <Named name={<Link href={tenantPath(tenantId, `call-approvals/${id}`)}>{tool}</Link>}>{route[0]?.serverName}</Named>
  ),
  Caller: ({ caller }: CallApproval) => <Caller caller={caller} />,
  Asked: ({ createdAt }: CallApproval) => <Time value={createdAt} />,
};

export function CallApprovals(): ReactNode {
  const { id: tenantId } = useTenant();
  return (
    <Page title="Call approvals" description="Tool calls that do not run until a person has approved them.">
      <Section title="Waiting">
        <List
          label="Waiting calls"
          query={useList('GET /tenants/{tenantId}/call-approvals', { tenantId, show: 'waiting' }, LIVE)}
          columns={{ ...COLUMNS, Expires: ({ expiresAt }) => <Time value={expiresAt} /> }}
          actions={({ id }) => (
            <Link className="button" href={tenantPath(tenantId, `call-approvals/${id}`)}>
              Review
            </Link>
          )}
          empty={<Empty title="No call is waiting" text="A server's Policy tab says which tools need approval." />}
        />
      </Section>
      {useCan('admin') && <ApprovalWebhook />}
      <Section title="Earlier" description="The last 30 days. The audit log goes further back.">
        <List
          label="Earlier calls"
          query={useList('GET /tenants/{tenantId}/call-approvals', { tenantId, show: 'past' }, LIVE)}
          columns={{
            ...COLUMNS,
            Status: ({ status }) => <CallApprovalStatus status={status} />,
            'Decided by': ({ deciderName }) => deciderName ?? <Quiet>Nobody</Quiet>,
          }}
          empty={<Empty title="Nothing yet" text="A call moves here when it is decided or expires." />}
        />
      </Section>
    </Page>
  );
}
