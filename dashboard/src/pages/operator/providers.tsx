import { X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { call, type Item } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { useTenants } from '../../parts/lookups.ts';
import { ROLES } from '../../shell/scope.ts';
import { Code } from '../../ui/code.tsx';
import { Confirm, Dialog, FormDialog, openDialog, Opener } from '../../ui/dialog.tsx';
import { Input, Select } from '../../ui/fields.tsx';
import { formatCount } from '../../ui/format.ts';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Quiet } from '../../ui/text.tsx';
import type { Values } from '../../ui/values.ts';

type Provider = Item<'GET /identity-providers'>;
type Join = Partial<Provider['joins'][number]> & { key: number };

function JoinFields({ join, remove }: { join: Join; remove: () => void }): ReactNode {
  const { key, tenantId, role, group } = join;
  return (
    <div className="repeated">
      <Select name={`tenant-${key}`} label="Joins" options={useTenants().options} defaultValue={tenantId} />
      <Select name={`role-${key}`} label="As" options={ROLES} defaultValue={role} />
      <Input name={`group-${key}`} label="If in" optional defaultValue={group} placeholder="Any group" />
      <button type="button" className="button icon" aria-label="Remove this rule" onClick={remove}>
        <X />
      </button>
    </div>
  );
}

function ProviderForm({ provider }: { provider?: Provider }): ReactNode {
  const [joins, setJoins] = useState<Join[]>(provider?.joins.map((join, key) => ({ ...join, key })) ?? []);
  function save(values: Values): Promise<Provider> {
    const body = {
      name: values.text('name'),
      clientId: values.text('clientId'),
      clientSecret: values.optional('clientSecret'),
      scopes: values.list('scopes'),
      groupsClaim: values.optional('groupsClaim'),
      joins: joins.map(({ key }) => ({
        tenantId: values.text(`tenant-${key}`),
        role: values.choice(`role-${key}`, ROLES),
        group: values.optional(`group-${key}`),
      })),
    };
    if (provider) return call('PATCH /identity-providers/{providerId}', { providerId: provider.id, body });
    const added = { ...body, issuer: values.text('issuer'), clientSecret: values.text('clientSecret') };
    return call('POST /identity-providers', { body: added });
  }
  const showRedirect = ({ name, redirectUri }: Provider): void =>
    openDialog(
      <Dialog title={`${name} is saved`} description="Make sure that this redirect URI is registered there.">
        <Code label="redirect URI">{redirectUri}</Code>
      </Dialog>,
    );
  return (
    <FormDialog
      title={provider ? `Change ${provider.name}` : 'Add a provider'}
      submit="Save"
      onSubmit={save}
      onDone={showRedirect}
    >
      <Input name="name" label="Name" defaultValue={provider?.name} hint="The sign-in page shows this." />
      {!provider && <Input name="issuer" label="Issuer" type="url" placeholder="https://login.example.com" />}
      <div className="pair">
        <Input name="clientId" label="Client id" defaultValue={provider?.clientId} />
        <Input name="clientSecret" label="Client secret" className="masked" optional={Boolean(provider)} />
      </div>
      <div className="pair">
        <Input name="scopes" label="Scopes" optional defaultValue={provider?.scopes.join(' ')} />
        <Input name="groupsClaim" label="Groups claim" optional defaultValue={provider?.groupsClaim} />
      </div>
      {joins.map((join) => (
        <JoinFields key={join.key} join={join} remove={() => setJoins(joins.filter((other) => other !== join))} />
      ))}
      <div>
        <button
          type="button"
          className="button"
          onClick={() => setJoins([...joins, { key: (joins.at(-1)?.key ?? 0) + 1 }])}
        >
          Let people join a tenant at sign-in
        </button>
      </div>
    </FormDialog>
  );
}

export function Providers(): ReactNode {
  return (
    <Page
      title="Single sign-on"
      description="OpenID Connect providers that the sign-in page offers. A tenant can require one."
      actions={
        <Opener look="primary" dialog={<ProviderForm />}>
          Add provider
        </Opener>
      }
    >
      <List
        label="Identity providers"
        query={useList('GET /identity-providers', {})}
        columns={{
          Provider: ({ name, issuer }) => <Named name={name}>{issuer}</Named>,
          'Redirect URI': ({ redirectUri }) => <code>{redirectUri}</code>,
          Joining: ({ joins }) => (joins.length > 0 ? formatCount(joins.length, 'rule') : <Quiet>By invitation</Quiet>),
        }}
        actions={(provider) => (
          <>
            <Opener look="plain" dialog={<ProviderForm provider={provider} />}>
              Edit
            </Opener>
            <Confirm
              verb="Delete"
              title={`Delete ${provider.name}?`}
              description="Everyone who signed in through it is signed out."
              action={() => call('DELETE /identity-providers/{providerId}', { providerId: provider.id })}
              done="Provider deleted"
            />
          </>
        )}
        empty={
          <Empty
            title="No identity providers"
            text="Add Okta, Entra ID, Google or any other that speaks OpenID Connect."
          />
        }
      />
    </Page>
  );
}
