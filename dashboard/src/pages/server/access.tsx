import { useState, type ReactNode } from 'react';
import { call, type Item } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { AgentName, CONNECTION_COLUMNS, Disconnect } from '../../parts/connections.tsx';
import { GrantCell, GrantFields, readGrant } from '../../parts/grant.tsx';
import { useIssuers, useMembers, useProviders } from '../../parts/lookups.ts';
import { useCan, useServer } from '../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../ui/dialog.tsx';
import { Input, Select } from '../../ui/fields.tsx';
import { Section } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Time } from '../../ui/text.tsx';

type Entry = Item<'GET /servers/{serverId}/access'>;

const KINDS = [
  ['member', 'A member'],
  ['group', "An identity provider's group"],
  ['issuer', "An issuer's JWTs"],
] as const;

function GrantAccess(): ReactNode {
  const { id: serverId, tenantId } = useServer();
  const [kind, setKind] = useState('member');
  const [members, providers, issuers] = [useMembers(tenantId), useProviders(), useIssuers(tenantId)];
  return (
    <FormDialog
      title="Grant access"
      submit="Grant"
      done="Access granted"
      onSubmit={(values) => {
        const who = ['personId', 'providerId', 'group', 'issuerId', 'claim', 'value'];
        const body = { ...Object.fromEntries(who.map((name) => [name, values.optional(name)])), ...readGrant(values) };
        return call('POST /servers/{serverId}/access', { serverId, body });
      }}
    >
      <Select label="To" options={KINDS} value={kind} onChange={({ target }) => setKind(target.value)} />
      {kind === 'member' && (
        <Select name="personId" label="Member" options={[['', 'Choose a member'], ...members.options]} />
      )}
      {kind === 'group' && (
        <div className="pair">
          <Select name="providerId" label="Provider" options={providers.options} />
          <Input name="group" label="Group" />
        </div>
      )}
      {kind === 'issuer' && (
        <>
          <Select name="issuerId" label="Issuer" options={issuers.options} hint="Add one in the tenant's settings." />
          <div className="pair">
            <Input name="claim" label="With the claim" optional />
            <Input name="value" label="Equal to" optional />
          </div>
        </>
      )}
      <GrantFields />
    </FormDialog>
  );
}

function Holder({ entry }: { entry: Entry }): ReactNode {
  const { tenantId } = useServer();
  const [members, providers, issuers] = [useMembers(tenantId), useProviders(), useIssuers(tenantId)];
  const { personId, providerId, group, issuerId, claim, value } = entry;
  if (personId) return <Named name={members.nameOf(personId)}>Member</Named>;
  if (providerId) return <Named name={group}>Group at {providers.nameOf(providerId)}</Named>;
  return <Named name={issuers.nameOf(issuerId ?? '')}>{claim ? `JWTs whose ${claim} is ${value}` : 'Every JWT'}</Named>;
}

function EntryActions({ entry }: { entry: Entry }): ReactNode {
  const ids = { serverId: useServer().id, entryId: entry.id };
  const edit = (
    <FormDialog
      title="Change access"
      submit="Save"
      done="Access changed"
      onSubmit={(values) => call('PATCH /servers/{serverId}/access/{entryId}', { ...ids, body: readGrant(values) })}
    >
      <GrantFields {...entry} />
    </FormDialog>
  );
  return (
    <>
      <Opener look="plain" dialog={edit}>
        Edit
      </Opener>
      <Confirm
        verb="Remove"
        title="Remove this access?"
        description="Agents lose what it granted at once."
        action={() => call('DELETE /servers/{serverId}/access/{entryId}', ids)}
        done="Access removed"
      />
    </>
  );
}

export function Access(): ReactNode {
  const { id: serverId } = useServer();
  const canManage = useCan('admin');
  return (
    <>
      <Section
        title="Access list"
        description="Who may call which tools once signed in. Being a member grants none."
        actions={
          canManage && (
            <Opener look="primary" dialog={<GrantAccess />}>
              Grant access
            </Opener>
          )
        }
      >
        <List
          label="Access list"
          query={useList('GET /servers/{serverId}/access', { serverId })}
          columns={{
            Who: (entry) => <Holder entry={entry} />,
            'May use': GrantCell,
            Granted: ({ createdAt }) => <Time value={createdAt} />,
          }}
          actions={canManage && ((entry) => <EntryActions entry={entry} />)}
          empty={
            <Empty title="Nobody is on the list" text="Only agent tokens can call until an admin grants access." />
          }
        />
      </Section>
      <Section title="Connected agents" description="The apps that people have let call this server for them.">
        <List
          label="Connected agents"
          query={useList('GET /servers/{serverId}/connections', { serverId })}
          columns={{ Agent: AgentName, Person: ({ person }) => person.name, ...CONNECTION_COLUMNS }}
          actions={
            canManage &&
            (({ id: connectionId, clientName }) => (
              <Disconnect
                name={clientName}
                action={() => call('DELETE /servers/{serverId}/connections/{connectionId}', { serverId, connectionId })}
              />
            ))
          }
          empty={<Empty title="No agent is connected" text="The overview has the configuration for each client." />}
        />
      </Section>
    </>
  );
}
