import type { ReactNode } from 'react';
import { useCan, useServer } from '../../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../../ui/dialog.tsx';
import { Input } from '../../../ui/fields.tsx';
import { Section } from '../../../ui/layout.tsx';
import { Empty } from '../../../ui/states.tsx';
import { Table } from '../../../ui/table.tsx';
import { Chips } from '../../../ui/text.tsx';
import { changePolicy, without, type Policy } from './change.ts';

export function AuditedArguments({ policy }: { policy: Policy }): ReactNode {
  const { id } = useServer();
  const canManage = useCan('admin');
  const add = (
    <FormDialog
      title="Record arguments in the audit log"
      description="Every viewer and sink can read their values, and they cannot be taken out again."
      submit="Add"
      done="Arguments are now recorded"
      onSubmit={(values) => {
        const rule = { tools: values.list('tools') ?? [], fields: values.list('fields') ?? [] };
        return changePolicy(id, ({ auditedArguments }) => ({ auditedArguments: [...auditedArguments, rule] }));
      }}
    >
      <Input name="tools" label="Of the tools" placeholder="billing.*" />
      <Input name="fields" label="The arguments" placeholder="id, amount" />
    </FormDialog>
  );
  return (
    <Section
      title="Audited arguments"
      description="The arguments whose values go into the audit log."
      actions={canManage && <Opener dialog={add}>Add arguments</Opener>}
    >
      <Table
        label="Audited arguments"
        rows={policy.auditedArguments}
        columns={{
          Tools: ({ tools }) => <Chips values={tools} none="None" />,
          Arguments: ({ fields }) => <Chips values={fields} none="None" />,
        }}
        actions={
          canManage &&
          ((rule) => (
            <Confirm
              verb="Remove"
              title={`Stop recording ${rule.fields.join(', ')}?`}
              action={() => changePolicy(id, (now) => ({ auditedArguments: without(now.auditedArguments, rule) }))}
              done="No longer recorded"
            />
          ))
        }
        empty={
          <Empty title="No values are recorded" text="The log holds only a keyed digest of each call's arguments." />
        }
      />
    </Section>
  );
}
