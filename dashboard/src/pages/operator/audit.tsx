import type { ReactNode } from 'react';
import { Link, useParams } from 'wouter';
import { useAll } from '../../api/queries.ts';
import { operatorDoor, OWN_LOG } from '../../parts/audit/door.ts';
import { AuditSearch, Export } from '../../parts/audit/search.tsx';
import { Dialog, Opener } from '../../ui/dialog.tsx';
import { Page } from '../../ui/layout.tsx';
import { Table } from '../../ui/table.tsx';
import { Time } from '../../ui/text.tsx';

export function OperatorAudit(): ReactNode {
  const { logId = OWN_LOG } = useParams();
  const door = operatorDoor(logId);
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
      description={logId === OWN_LOG && 'Accounts, sign-ins and all that an operator does.'}
      actions={
        <>
          {deleted.length > 0 && <Opener dialog={choose}>Deleted tenants</Opener>}
          <Export door={door} />
        </>
      }
    >
      <AuditSearch door={door} />
    </Page>
  );
}
