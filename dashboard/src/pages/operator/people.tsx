import type { ReactNode } from 'react';
import { call, type Item } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { Confirm, FormDialog, Opener, reveal } from '../../ui/dialog.tsx';
import { Checkbox } from '../../ui/fields.tsx';
import { TextFilter, useFilter } from '../../ui/filters.tsx';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Badge, Named, Status, Time } from '../../ui/text.tsx';

function PersonActions({ person }: { person: Item<'GET /people'> }): ReactNode {
  const { id: personId, name, hasTotp } = person;
  const edit = (
    <FormDialog
      title={`Change ${name}`}
      submit="Save"
      done="Account changed"
      onSubmit={(values) => {
        const body = { operator: values.checked('operator'), disabled: values.checked('disabled') };
        return call('PATCH /people/{personId}', { personId, body });
      }}
    >
      <Checkbox name="operator" label="Operator" hint="May manage every tenant." defaultChecked={person.operator} />
      <Checkbox
        name="disabled"
        label="Disabled"
        hint="Cannot sign in, nor can their agents call."
        defaultChecked={person.disabled}
      />
    </FormDialog>
  );
  return (
    <>
      {hasTotp && (
        <Confirm
          verb="Remove two-step"
          title={`Remove the authenticator app of ${name}?`}
          description="Their password alone will then sign them in. Be sure that it is they who ask."
          action={() => call('DELETE /people/{personId}/totp', { personId })}
          done="Authenticator app removed"
        />
      )}
      <Confirm
        verb="Reset password"
        look="plain"
        title={`Reset the password of ${name}?`}
        description="You get a link to send them. It works once, within an hour."
        action={() => call('POST /people/{personId}/reset-link', { personId })}
        onDone={({ url }) => reveal('reset link', url)}
      />
      <Opener look="plain" dialog={edit}>
        Edit
      </Opener>
    </>
  );
}

export function People(): ReactNode {
  const [email] = useFilter('email');
  return (
    <Page title="People" description="Every account. A person gets one from an invitation, or through single sign-on.">
      <div className="filters">
        <TextFilter name="email" label="Search by email" />
      </div>
      <List
        label="People"
        query={useList('GET /people', { email })}
        columns={{
          Person: (person) => <Named name={person.name}>{person.email}</Named>,
          Status: ({ disabled, operator }) => (
            <span className="row">
              <Status tone={disabled ? 'danger' : 'good'}>{disabled ? 'Disabled' : 'Active'}</Status>
              {operator && <Badge tone="accent">Operator</Badge>}
            </span>
          ),
          'Signs in with': ({ hasPassword, hasTotp }) =>
            hasPassword ? `Password${hasTotp ? ' and code' : ''}` : 'Single sign-on',
          Created: ({ createdAt }) => <Time value={createdAt} />,
        }}
        actions={(person) => <PersonActions person={person} />}
        empty={<Empty title="Nobody has that address" text="Check its spelling." />}
      />
    </Page>
  );
}
