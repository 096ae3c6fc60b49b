import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { ExpiryField, readExpiry, TOKEN_COLUMNS, TokenActions } from '../../parts/tokens.tsx';
import { useCan, useRoles, useTenant } from '../../shell/scope.ts';
import { FormDialog, Opener, reveal } from '../../ui/dialog.tsx';
import { Input, Select } from '../../ui/fields.tsx';
import { formatCode } from '../../ui/format.ts';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';

function CreateApiToken(): ReactNode {
  const { id: tenantId } = useTenant();
  const roles = useRoles().filter((role) => role !== 'user');
  return (
    <FormDialog
      title="Create an API token"
      submit="Create"
      onSubmit={(values) => {
        const body = { name: values.text('name'), role: values.choice('role', roles), expiresAt: readExpiry(values) };
        return call('POST /tenants/{tenantId}/tokens', { tenantId, body });
      }}
      onDone={({ token }) => reveal('token', token)}
    >
      <Input name="name" label="Name" placeholder="terraform" />
      <div className="pair">
        <Select name="role" label="Role" options={roles} />
        <ExpiryField />
      </div>
    </FormDialog>
  );
}

export function ApiTokens(): ReactNode {
  const canManage = useCan('admin');
  return (
    <Page
      title="API tokens"
      description={
        <>
          For scripts that manage this tenant through the <a href="api/v1/openapi.json">admin API</a>. They call no
          tool.
        </>
      }
      actions={
        canManage && (
          <Opener look="primary" dialog={<CreateApiToken />}>
            Create token
          </Opener>
        )
      }
    >
      <List
        label="API tokens"
        query={useList('GET /tenants/{tenantId}/tokens', { tenantId: useTenant().id })}
        columns={{
          Name: ({ name }) => <strong>{name}</strong>,
          Role: ({ role }) => formatCode(role ?? ''),
          ...TOKEN_COLUMNS,
        }}
        actions={canManage && ((token) => <TokenActions token={token} />)}
        empty={<Empty title="No API tokens" text="Whatever this dashboard does, a script with a token can do too." />}
      />
    </Page>
  );
}
