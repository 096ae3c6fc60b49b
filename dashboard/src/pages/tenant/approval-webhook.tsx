import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { useTenant } from '../../shell/scope.ts';
import { Confirm, FormDialog, Opener, reveal } from '../../ui/dialog.tsx';
import { Input } from '../../ui/fields.tsx';
import { Card, Notice } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Facts, Time } from '../../ui/text.tsx';

export function ApprovalWebhook(): ReactNode {
  const { id: tenantId } = useTenant();
  const query = useApi('GET /tenants/{tenantId}/call-approval-webhook', { tenantId });
  const current = query.data?.webhook;
  const set = (
    <FormDialog
      title="Set the webhook"
      description="It gets a new signing secret, as Standard Webhooks describes."
      submit="Save"
      onSubmit={(values) =>
        call('PUT /tenants/{tenantId}/call-approval-webhook', { tenantId, body: { url: values.text('url') } })
      }
      onDone={({ secret }) => reveal('signing secret', secret)}
    >
      <Input
        name="url"
        label="URL"
        type="url"
        placeholder="https://hooks.example.com/approvals"
        defaultValue={current?.url}
      />
    </FormDialog>
  );
  const remove = (
    <Confirm
      verb="Remove"
      title="Remove the webhook?"
      description="Waiting calls then show only in the dashboard."
      action={() => call('DELETE /tenants/{tenantId}/call-approval-webhook', { tenantId })}
      done="Webhook removed"
    />
  );
  return (
    <Card
      title="Webhook"
      description="Gets a signed message with the link when a call begins to wait, and never its arguments."
      actions={
        <>
          {current && remove}
          <Opener dialog={set}>Set webhook</Opener>
        </>
      }
    >
      <Loaded query={query}>
        {({ webhook }) =>
          webhook && (
            <>
              {webhook.lastError && <Notice tone="warning">The last attempt failed: {webhook.lastError}</Notice>}
              <Facts
                facts={{ URL: <code>{webhook.url}</code>, 'Last delivered': <Time value={webhook.lastDeliveredAt} /> }}
              />
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
