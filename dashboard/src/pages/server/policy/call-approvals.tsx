import type { ReactNode } from 'react';
import { useCan, useServer } from '../../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../../ui/dialog.tsx';
import { Checkbox, Input, Select } from '../../../ui/fields.tsx';
import { formatCode, formatDuration } from '../../../ui/format.ts';
import { Section } from '../../../ui/layout.tsx';
import { Empty } from '../../../ui/states.tsx';
import { Table } from '../../../ui/table.tsx';
import { Chips, Named } from '../../../ui/text.tsx';
import type { Values } from '../../../ui/values.ts';
import { changePolicy, without, type Policy } from './change.ts';

type Rule = Policy['callApprovals'][number];

const APPROVER_ROLES = ['admin', 'developer', 'owner'] as const;
const KINDS = [
  ['changing', 'Are not read-only'],
  ['destructive', 'Are destructive'],
  ['any', 'Are of any kind'],
] as const;
const VERBS: Record<string, Rule['verbs']> = { changing: ['action', 'mutation'], destructive: ['mutation'] };

function readRule(values: Values): Rule {
  return {
    tools: values.list('tools') ?? ['*'],
    verbs: VERBS[values.text('kind')],
    approverRole: values.choice('role', APPROVER_ROLES),
    allowSelf: values.checked('allowSelf'),
    expiresAfterMs: Number(values.text('minutes')) * 60_000,
  };
}

export function CallApprovalRules({ policy }: { policy: Policy }): ReactNode {
  const { id } = useServer();
  const canManage = useCan('admin');
  const add = (
    <FormDialog
      title="Make calls wait for a person"
      description="The agent gets a link to pass on. Once someone has approved, it can make that one call."
      submit="Add"
      done="These calls now need approval"
      onSubmit={(values) => changePolicy(id, (now) => ({ callApprovals: [...now.callApprovals, readRule(values)] }))}
    >
      <Input
        name="tools"
        label="Calls of the tools"
        placeholder="billing.refund, *.delete"
        optional
        hint="Empty means every tool."
      />
      <Select
        name="kind"
        label="If they"
        options={KINDS}
        defaultValue="any"
        hint="A tool's author says which kind it is."
      />
      <div className="pair">
        <Select name="role" label="Lowest role that decides" options={APPROVER_ROLES} />
        <Input name="minutes" label="Expires after, in minutes" type="number" min={1} max={10_080} defaultValue={60} />
      </div>
      <Checkbox name="allowSelf" label="Callers who have that role may approve their own calls" />
    </FormDialog>
  );
  return (
    <Section
      title="Call approvals"
      description="The tools whose calls wait until a person has read the arguments and approved."
      actions={canManage && <Opener dialog={add}>Require approval</Opener>}
    >
      <Table
        label="Rules for call approval"
        rows={policy.callApprovals}
        columns={{
          Tools: ({ tools }) => <Chips values={tools} none="Every tool" />,
          Verbs: ({ verbs }) => <Chips values={verbs} none="Any" />,
          'Decided by': ({ approverRole, allowSelf }) => (
            <Named name={`${formatCode(approverRole)} or higher`}>
              {allowSelf ? 'The caller too' : 'Not the caller'}
            </Named>
          ),
          'Expires after': ({ expiresAfterMs }) => formatDuration(expiresAfterMs),
        }}
        actions={
          canManage &&
          ((rule) => (
            <Confirm
              verb="Remove"
              title="Let these calls run without approval?"
              action={() => changePolicy(id, (now) => ({ callApprovals: without(now.callApprovals, rule) }))}
              done="Rule removed"
            />
          ))
        }
        empty={
          <Empty title="No call needs approval" text="Add a rule for the tools that a person should check first." />
        }
      />
    </Section>
  );
}
