import type { ReactNode } from 'react';
import { describeLimit } from '../../../parts/limits.ts';
import { useCan, useServer } from '../../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../../ui/dialog.tsx';
import { Input, Select } from '../../../ui/fields.tsx';
import { Section } from '../../../ui/layout.tsx';
import { Empty } from '../../../ui/states.tsx';
import { Table } from '../../../ui/table.tsx';
import { Chips } from '../../../ui/text.tsx';
import type { Values } from '../../../ui/values.ts';
import { changePolicy, without, type Policy } from './change.ts';

const SPANS = [
  ['1000', 'Per second'],
  ['60000', 'Per minute'],
  ['3600000', 'Per hour'],
  ['day', 'Per calendar day (UTC)'],
  ['month', 'Per calendar month (UTC)'],
  ['concurrent', 'At a time'],
] as const;
const SHARING = { server: 'All callers together', principal: 'Each caller' };

function readLimit(values: Values): Policy['limits'][number] {
  const [limit, span] = [Number(values.text('limit')), values.text('span')];
  const scope = { per: values.choice('per', ['server', 'principal']), tools: values.list('tools') };
  if (span === 'concurrent') return { ...scope, concurrent: limit };
  if (span === 'day' || span === 'month') return { ...scope, limit, period: span };
  return { ...scope, limit, windowMs: Number(span) };
}

function AddLimit(): ReactNode {
  const { id } = useServer();
  return (
    <FormDialog
      title="Add a limit"
      submit="Add"
      done="Limit added"
      onSubmit={(values) => changePolicy(id, ({ limits }) => ({ limits: [...limits, readLimit(values)] }))}
    >
      <div className="pair">
        <Input name="limit" label="Calls" type="number" min={1} />
        <Select name="span" label="Counted" options={SPANS} defaultValue="60000" />
      </div>
      <Select name="per" label="For" options={Object.entries(SHARING)} />
      <Input name="tools" label="Only these tools" optional hint="Names or patterns, such as billing.*" />
    </FormDialog>
  );
}

export function Limits({ policy }: { policy: Policy }): ReactNode {
  const { id } = useServer();
  const canManage = useCan('admin');
  return (
    <Section
      title="Limits"
      description="A call over a limit is refused before it runs, and told how long to wait."
      actions={canManage && <Opener dialog={<AddLimit />}>Add limit</Opener>}
    >
      <Table
        label="Limits"
        rows={policy.limits}
        columns={{
          Limit: (limit) => <strong>{describeLimit(limit)}</strong>,
          For: ({ per }) => SHARING[per],
          Tools: ({ tools }) => <Chips values={tools} none="Every tool" />,
        }}
        actions={
          canManage &&
          ((limit) => (
            <Confirm
              verb="Remove"
              title={`Remove the limit of ${describeLimit(limit)}?`}
              action={() => changePolicy(id, ({ limits }) => ({ limits: without(limits, limit) }))}
              done="Limit removed"
            />
          ))
        }
        empty={<Empty title="No limits by caller or tool" text="Add one to stop a looping agent, or to cap a cost." />}
      />
    </Section>
  );
}
