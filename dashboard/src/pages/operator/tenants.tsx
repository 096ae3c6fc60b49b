import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { call } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { tenantPath } from '../../shell/urls.ts';
import { FormDialog, Opener } from '../../ui/dialog.tsx';
import { Input } from '../../ui/fields.tsx';
import { formatRate } from '../../ui/format.ts';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Quiet, Status, Time } from '../../ui/text.tsx';

function CreateTenant(): ReactNode {
  const [, navigate] = useLocation();
  return (
    <FormDialog
      title="Create a tenant"
      description="Next, you invite its first member."
      submit="Create"
      onSubmit={(values) => call('POST /tenants', { body: { name: values.text('name') } })}
      onDone={({ id }) => navigate(tenantPath(id, 'members'))}
    >
      <Input name="name" label="Name" placeholder="Payments team" />
    </FormDialog>
  );
}

export function Tenants(): ReactNode {
  return (
    <Page
      title="Tenants"
      description="Each has its own servers, members, sandbox and audit log."
      actions={
        <Opener look="primary" dialog={<CreateTenant />}>
          Create tenant
        </Opener>
      }
    >
      <List
        label="Tenants"
        query={useList('GET /tenants', {})}
        columns={{
          Tenant: ({ id, name }) => (
            <strong>
              <Link href={tenantPath(id)}>{name}</Link>
            </strong>
          ),
          Status: ({ suspended }) => (
            <Status tone={suspended ? 'danger' : 'good'}>{suspended ? 'Suspended' : 'Active'}</Status>
          ),
          Rate: ({ rateLimit }) => (rateLimit ? formatRate(rateLimit) : <Quiet>No limit</Quiet>),
          'Most servers': ({ maxServers }) => maxServers ?? <Quiet>No limit</Quiet>,
          Created: ({ createdAt }) => <Time value={createdAt} />,
        }}
        actions={({ id }) => (
          <Link className="button plain" href={`/operator/tenants/${id}`}>
            Manage
          </Link>
        )}
        empty={<Empty title="No tenants yet" text="Create one for each team or customer that should be kept apart." />}
      />
    </Page>
  );
}
