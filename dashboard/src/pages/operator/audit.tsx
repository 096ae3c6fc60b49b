import type { ReactNode } from 'react';
import { Link, useParams } from 'wouter';
import { useAll } from '../../api/queries.ts';
import type { Door } from '../../parts/audit/door.ts';
import { Retention } from '../../parts/audit/retention.tsx';
import { AuditSearch, Export } from '../../parts/audit/search.tsx';
import { Dialog, Opener } from '../../ui/dialog.tsx';
import { Page } from '../../ui/layout.tsx';
import { Table } from '../../ui/table.tsx';
import { Time } from '../../ui/text.tsx';

const OWN_LOG = '00000000-0000-0000-0000-000000000000';

export function OperatorAudit(): ReactNode {
  const { logId = OWN_LOG } = useParams();
  const door: Door = { base: '/audit/logs/{logId}', ids: { logId } };
  const deleted = useAll('GET /audit/logs', {}).data?.filter(({ deletedAt }) => deletedAt) ?? [];
  const choose = (
    <Dialog title="Logs of deleted tenants">
      <Table
        label="Deleted tenants"
        rows={deleted}
        columns={{
          Tenant: ({ id, deletedName }) => (
            <strong>
              <Link href={`/operator/audit/${id}`}>{deletedName}</Link>
            </strong>
          ),
          Deleted: ({ deletedAt }) => <Time value={deletedAt} />,
        }}
      />
    </Dialog>
  );
  return (
    <Page
      title={
        logId === OWN_LOG
          ? "Operator's log"
          : `Log of ${deleted.find(({ id }) => id === logId)?.deletedName ?? 'a tenant'}`
      }
      description={logId === OWN_LOG && 'Accounts, sign-ins and whatever else belongs to no tenant.'}
      actions={
        <>
          {deleted.length > 0 && <Opener dialog={choose}>Deleted tenants</Opener>}
          <Export door={door} />
        </>
      }
    >
      <AuditSearch door={door} />
      <Retention door={door} />
    </Page>
  );
}
