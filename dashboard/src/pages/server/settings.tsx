import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { call, type Body } from '../../api/client.ts';
import { DeleteByName } from '../../parts/delete-by-name.tsx';
import { RateFields, readRate } from '../../parts/rate.tsx';
import { useCan, useServer } from '../../shell/scope.ts';
import { tenantPath } from '../../shell/urls.ts';
import { Confirm } from '../../ui/dialog.tsx';
import { Input, Select } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';

const APPROVALS = [
  ['off', 'None'],
  ['risky', 'Those with a breaking or risky change'],
  ['all', 'Every one'],
] as const;

export function ServerSettings(): ReactNode {
  const { id: serverId, tenantId, name, enabled, timeoutMs, rateLimit, approval } = useServer();
  const [, navigate] = useLocation();
  const readOnly = !useCan('admin');
  const change = (body: Body<'PATCH /servers/{serverId}'>): Promise<unknown> =>
    call('PATCH /servers/{serverId}', { serverId, body });
  const toggle = (
    <Confirm
      verb={enabled ? 'Disable' : 'Enable'}
      look={enabled ? 'danger' : 'primary'}
      title={`${enabled ? 'Disable' : 'Enable'} ${name}?`}
      description={`Every node ${enabled ? 'refuses' : 'takes'} its calls at once.`}
      action={() => change({ enabled: !enabled })}
      done={enabled ? 'Server disabled' : 'Server enabled'}
    />
  );
  const clear = (
    <Confirm
      verb="Clear"
      look="danger"
      title={`Clear the state of ${name}?`}
      description="This cannot be undone."
      action={() => call('DELETE /servers/{serverId}/state', { serverId })}
      done="State cleared"
    />
  );
  const remove = (
    <DeleteByName
      name={name}
      description="Its deployments, tokens and secrets go with it. Its audit events stay."
      action={() => call('DELETE /servers/{serverId}', { serverId }).then(() => navigate(tenantPath(tenantId)))}
    />
  );
  return (
    <>
      <Card
        title="General"
        description={
          <>
            Its id is <code>{serverId}</code>
          </>
        }
      >
        <Form
          submit="Save"
          readOnly={readOnly}
          saved={[name, timeoutMs, rateLimit]}
          onSubmit={(values) =>
            change({
              name: values.text('name'),
              timeoutMs: values.number('timeoutMs'),
              rateLimit: readRate(values) ?? null,
            })
          }
        >
          <Input name="name" label="Name" defaultValue={name} />
          <Input name="timeoutMs" label="Time for a call, in milliseconds" type="number" defaultValue={timeoutMs} />
          <RateFields rate={rateLimit} />
        </Form>
      </Card>
      <Card
        title="Approval"
        description="A held deployment waits, while the old one serves, until someone other than its author approves it. Rollbacks and promotions wait too."
      >
        <Form
          submit="Save"
          readOnly={readOnly}
          saved={approval}
          onSubmit={(values) =>
            change({
              approval: values.choice(
                'approval',
                APPROVALS.map(([code]) => code),
              ),
            })
          }
        >
          <Select name="approval" label="Deployments to hold" options={APPROVALS} defaultValue={approval} />
        </Form>
      </Card>
      {!readOnly && (
        <>
          <Card
            title="Kill switch"
            description="A disabled server refuses every call, and loses nothing."
            actions={toggle}
          />
          <Card title="Saved state" description="What the connector has kept between calls." actions={clear} />
          <Card title="Delete this server" description="Its URL stops working for good." actions={remove} />
        </>
      )}
    </>
  );
}
