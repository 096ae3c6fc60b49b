import { useState, type ReactNode } from 'react';
import { call } from '../../../api/client.ts';
import { useApi } from '../../../api/queries.ts';
import { useCan, useServer } from '../../../shell/scope.ts';
import { Checkbox, Input, Select, TextArea } from '../../../ui/fields.tsx';
import { Form } from '../../../ui/form.tsx';
import { Card } from '../../../ui/layout.tsx';
import { Loaded } from '../../../ui/states.tsx';
import { AuditedArguments } from './audited-arguments.tsx';
import { CallApprovalRules } from './call-approvals.tsx';
import { changePolicy, type Policy } from './change.ts';
import { Dlp } from './dlp.tsx';
import { Limits } from './limits.tsx';

const REACHES = [
  ['public', 'Every public host'],
  ['listed', 'Only the hosts that I list'],
  ['none', 'No host'],
] as const;

function Egress(): ReactNode {
  const { id: serverId, egressHosts } = useServer();
  const [reach, setReach] = useState(egressHosts ? (egressHosts.length > 0 ? 'listed' : 'none') : 'public');
  return (
    <Card title="Egress" description="Private addresses stay closed unless the operator opens them.">
      <Form
        submit="Save"
        readOnly={!useCan('admin')}
        onSubmit={(values) => {
          const body = { egressHosts: reach === 'public' ? null : (values.list('hosts') ?? []) };
          return call('PATCH /servers/{serverId}', { serverId, body });
        }}
      >
        <Select
          label="The connector may reach"
          options={REACHES}
          value={reach}
          onChange={({ target }) => setReach(target.value)}
        />
        {reach === 'listed' && (
          <TextArea
            name="hosts"
            label="Hosts"
            defaultValue={egressHosts?.join('\n')}
            hint="One a line, without a port, such as api.example.com or *.example.com"
          />
        )}
      </Form>
    </Card>
  );
}

function Guards({ policy }: { policy: Policy }): ReactNode {
  const { id } = useServer();
  return (
    <Card title="Guards" description="They keep a failing backend or a stuck agent from making things worse.">
      <Form
        submit="Save"
        readOnly={!useCan('admin')}
        saved={[policy.circuitBreaker, policy.maxRepeatedFailures]}
        onSubmit={(values) =>
          changePolicy(id, () => ({
            circuitBreaker: values.checked('circuitBreaker'),
            maxRepeatedFailures: Number(values.text('repeats')),
          }))
        }
      >
        <Checkbox
          name="circuitBreaker"
          label="Pause calls while they keep failing"
          defaultChecked={policy.circuitBreaker}
        />
        <Input
          name="repeats"
          label="Times that an agent may repeat a failing call"
          type="number"
          min={0}
          defaultValue={policy.maxRepeatedFailures}
          hint="0 sets no bound."
        />
      </Form>
    </Card>
  );
}

export function PolicyPage(): ReactNode {
  const { id: serverId, egressHosts } = useServer();
  return (
    <Loaded query={useApi('GET /servers/{serverId}/policy', { serverId })}>
      {(policy) => (
        <>
          <Limits policy={policy} />
          <Dlp policy={policy} />
          <CallApprovalRules policy={policy} />
          <AuditedArguments policy={policy} />
          <Egress key={JSON.stringify(egressHosts)} />
          <Guards policy={policy} />
        </>
      )}
    </Loaded>
  );
}
