import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { useCan, useTenant } from '../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../ui/dialog.tsx';
import { Input } from '../../ui/fields.tsx';
import { Section } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Quiet } from '../../ui/text.tsx';

function AddIssuer(): ReactNode {
  const { id: tenantId } = useTenant();
  return (
    <FormDialog
      title="Add a JWT issuer"
      submit="Add"
      done="Issuer added"
      onSubmit={(values) => {
        const body = {
          issuer: values.text('issuer'),
          jwksUrl: values.text('jwksUrl'),
          audience: values.optional('audience'),
        };
        return call('POST /tenants/{tenantId}/issuers', { tenantId, body });
      }}
    >
      <Input name="issuer" label="Issuer" placeholder="https://login.example.com" hint="The exact iss claim." />
      <Input name="jwksUrl" label="URL of its keys" type="url" placeholder="https://login.example.com/keys" />
      <Input name="audience" label="Audience" optional hint="For an issuer that cannot put a server's URL in aud." />
    </FormDialog>
  );
}

export function Issuers(): ReactNode {
  const { id: tenantId } = useTenant();
  const canManage = useCan('admin');
  return (
    <Section
      title="JWT issuers"
      description="For callers that your own issuer knows."
      actions={canManage && <Opener dialog={<AddIssuer />}>Add issuer</Opener>}
    >
      <List
        label="JWT issuers"
        query={useList('GET /tenants/{tenantId}/issuers', { tenantId })}
        columns={{
          Issuer: ({ issuer, jwksUrl }) => <Named name={issuer}>{jwksUrl}</Named>,
          Audience: ({ audience }) => audience ?? <Quiet>Each server's URL</Quiet>,
        }}
        actions={
          canManage &&
          (({ id: issuerId, issuer }) => (
            <Confirm
              verb="Delete"
              title={`Delete ${issuer}?`}
              description="Its entries in every access list go with it."
              action={() => call('DELETE /tenants/{tenantId}/issuers/{issuerId}', { tenantId, issuerId })}
              done="Issuer deleted"
            />
          ))
        }
        empty={<Empty title="No issuers" text="Add one, then grant its JWTs tools in a server's access list." />}
      />
    </Section>
  );
}
