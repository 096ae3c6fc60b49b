import type { ReactNode } from 'react';
import { call, type Item } from '../../api/client.ts';
import { useAll } from '../../api/queries.ts';
import { useOffer, type Offer } from '../../parts/offer.tsx';
import { useCan, useServer } from '../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../ui/dialog.tsx';
import { Input, TextArea } from '../../ui/fields.tsx';
import { Section } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { Chips, Named, Status, Time } from '../../ui/text.tsx';
import { ClientCertificate } from './client-certificate.tsx';

type Secret = Item<'GET /servers/{serverId}/secrets'>;

interface Row {
  name: string;
  secret?: Secret;
  declared?: Offer['credentials'][number];
}

/** Those that are set and those that the connector declares, the missing ones first. */
function toRows(secrets: Secret[], { credentials }: Offer): Row[] {
  const rows = new Map<string, Row>(credentials.map((declared) => [declared.name, { name: declared.name, declared }]));
  for (const secret of secrets) rows.set(secret.name, { ...rows.get(secret.name), name: secret.name, secret });
  const rank = ({ declared }: Row): number => (declared?.missing ? 0 : 1);
  return [...rows.values()].toSorted((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
}

function SetSecret({ row }: { row?: Row }): ReactNode {
  const { id: serverId } = useServer();
  const seal = row?.secret?.seal;
  return (
    <FormDialog
      title={row ? `Set ${row.name}` : 'Add a secret'}
      description={row?.declared?.description ?? 'Nobody can read it back, here or through the API.'}
      submit="Save"
      done="Secret saved"
      onSubmit={(values) =>
        call('PUT /servers/{serverId}/secrets/{name}', {
          serverId,
          name: row?.name ?? values.text('name'),
          body: {
            // A line break after a key of one line comes from pasting, and would break the header that it goes in.
            value: values.exact('value').replace(/^\n*(.+)\n*$/, '$1'),
            hosts: values.list('hosts'),
            header: values.optional('header'),
            query: values.optional('query'),
          },
        })
      }
    >
      {!row && <Input name="name" label="Name" placeholder="API_KEY" />}
      <TextArea name="value" label="Value" className="masked" rows={2} />
      <Input
        name="hosts"
        label="Seal to hosts"
        optional
        defaultValue={seal?.hosts.join(', ')}
        placeholder="api.example.com"
        hint="The connector then sees only a placeholder, and the value goes to these hosts alone."
      />
      <div className="pair">
        <Input name="header" label="In the header" optional placeholder="Authorization" defaultValue={seal?.header} />
        <Input name="query" label="Or query parameter" optional defaultValue={seal?.query} />
      </div>
    </FormDialog>
  );
}

function SecretStatus({ secret, declared }: Row): ReactNode {
  if (secret) return <Status tone="good">{secret.seal ? 'Sealed' : 'Set'}</Status>;
  if (declared?.isSet) return <Status tone="good">Each person's account</Status>;
  return declared?.missing ? <Status tone="danger">Missing</Status> : <Status tone="neutral">Optional</Status>;
}

function SecretActions({ row }: { row: Row }): ReactNode {
  const { id: serverId } = useServer();
  const { name, secret } = row;
  return (
    <>
      <Opener look={secret && 'plain'} dialog={<SetSecret row={row} />}>
        {secret ? 'Replace' : 'Set'}
      </Opener>
      {secret && (
        <Confirm
          verb="Delete"
          title={`Delete ${name}?`}
          description="Calls that need it fail until it is set again."
          action={() => call('DELETE /servers/{serverId}/secrets/{name}', { serverId, name })}
          done="Secret deleted"
        />
      )}
    </>
  );
}

export function Secrets(): ReactNode {
  const secrets = useAll('GET /servers/{serverId}/secrets', { serverId: useServer().id });
  const offer = useOffer();
  const canManage = useCan('developer');
  const table = (rows: Row[]): ReactNode => (
    <Table
      label="Secrets"
      rows={rows}
      columns={{
        Name: ({ name, declared }) => <Named name={name}>{declared?.description ?? declared?.label}</Named>,
        Status: SecretStatus,
        'Sent only to': ({ secret }) => secret && <Chips values={secret.seal?.hosts} none="Not sealed" />,
        Updated: ({ secret }) => secret && <Time value={secret.updatedAt} />,
      }}
      actions={canManage && ((row) => <SecretActions row={row} />)}
      empty={<Empty title="No secrets" text="Those that a deployed connector declares show here, ready to be set." />}
    />
  );
  return (
    <>
      <Section
        title="Secrets"
        description="The connector's credentials. They are stored encrypted, and never shown again."
        actions={
          canManage && (
            <Opener look="primary" dialog={<SetSecret />}>
              Add secret
            </Opener>
          )
        }
      >
        <Loaded query={secrets}>
          {(set) => <Loaded query={offer}>{(declared) => table(toRows(set, declared))}</Loaded>}
        </Loaded>
      </Section>
      <ClientCertificate />
    </>
  );
}
