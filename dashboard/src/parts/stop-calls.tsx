import type { ReactNode } from 'react';
import { call } from '../api/client.ts';
import { useTenant } from '../shell/scope.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Input, Select } from '../ui/fields.tsx';
import { useServers } from './lookups.ts';

export function StopCalls({ principalId }: { principalId?: string }): ReactNode {
  const { id: tenantId } = useTenant();
  return (
    <FormDialog
      title="Stop calls"
      description="A call is refused when it matches all that you fill in."
      submit="Stop calls"
      danger
      done="Calls stopped"
      onSubmit={(values) => {
        const fields = ['serverId', 'tool', 'principalId', 'reason'];
        const body = Object.fromEntries(fields.map((name) => [name, values.optional(name)]));
        return call('POST /tenants/{tenantId}/kill-switches', { tenantId, body });
      }}
    >
      <Select
        name="serverId"
        label="Server"
        optional
        options={[['', 'Every server'], ...useServers(tenantId).options]}
      />
      <Input name="tool" label="Tool" optional hint="A name or a pattern, such as billing.*" />
      <Input
        name="principalId"
        label="Principal"
        optional
        defaultValue={principalId}
        hint="Its id, as the audit log gives it."
      />
      <Input name="reason" label="Reason" optional hint="The callers that are refused see this." />
    </FormDialog>
  );
}
