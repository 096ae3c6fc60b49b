import { useState, type ReactNode } from 'react';
import { call, type Body, type Output } from '../../api/client.ts';
import { useServer } from '../../shell/scope.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Checkbox, Input, Select } from '../../ui/fields.tsx';
import { Switcher } from '../../ui/layout.tsx';
import type { Values } from '../../ui/values.ts';

export type Provider = NonNullable<Output<'GET /servers/{serverId}/account-provider'>['provider']>;

const SOURCES = ['Ask the server', 'Issuer', 'Endpoints'] as const;
const WAYS = ['post', 'basic'] as const;

/** A field that is not shown is left out. */
function readBody(values: Values, provider: Provider | null): Body<'PUT /servers/{serverId}/account-provider'> {
  return {
    name: values.text('name'),
    issuer: values.optional('issuer'),
    authorizationUrl: values.optional('authorizationUrl'),
    tokenUrl: values.optional('tokenUrl'),
    revocationUrl: values.optional('revocationUrl'),
    clientId: values.optional('clientId'),
    clientSecret: values.checked('isPublic') ? null : values.optional('clientSecret'),
    clientAuthentication: WAYS.find((way) => way === values.text('clientAuthentication')),
    scopes: values.list('scopes'),
    resource: values.optional('resource') ?? (provider ? null : undefined),
    parameters: Object.fromEntries(new URLSearchParams(values.text('parameters'))),
    credential: values.optional('credential'),
    hosts: values.list('hosts'),
    header: values.optional('header'),
  };
}

function EndpointFields({ provider }: { provider: Provider | null }): ReactNode {
  return (
    <>
      <div className="pair">
        <Input name="authorizationUrl" label="Authorization URL" type="url" defaultValue={provider?.authorizationUrl} />
        <Input name="tokenUrl" label="Token URL" type="url" defaultValue={provider?.tokenUrl} />
      </div>
      <div className="pair">
        <Input name="revocationUrl" label="Revocation URL" type="url" optional defaultValue={provider?.revocationUrl} />
        <Input name="issuer" label="Issuer" type="url" optional defaultValue={provider?.issuer} />
      </div>
    </>
  );
}

function HostedFields({ provider }: { provider: Provider | null }): ReactNode {
  return (
    <div className="pair">
      <Input
        name="credential"
        label="Credential"
        hint="The one that the connector reads."
        placeholder="GITHUB_TOKEN"
        defaultValue={provider?.credential}
      />
      <Input
        name="hosts"
        label="Hosts"
        hint="The token goes only to these."
        placeholder="api.github.com"
        defaultValue={provider?.hosts.join(' ')}
      />
    </div>
  );
}

function MoreFields({ provider, isHosted }: { provider: Provider | null; isHosted: boolean }): ReactNode {
  return (
    <details>
      <summary>More settings</summary>
      <div className="stack">
        <Input
          name="parameters"
          label="Authorization parameters"
          optional
          placeholder="access_type=offline&prompt=consent"
          defaultValue={String(new URLSearchParams(provider?.parameters))}
        />
        <div className="pair">
          <Input name="resource" label="Resource" type="url" optional defaultValue={provider?.resource} />
          <Select
            name="clientAuthentication"
            label="Send the secret"
            optional
            options={[
              ['', 'As the provider says'],
              ['post', 'In the body'],
              ['basic', 'As Basic authentication'],
            ]}
            defaultValue={provider?.clientAuthentication}
          />
        </div>
        {isHosted && <Input name="header" label="Token's header" optional defaultValue={provider?.header} />}
        {provider?.hasSecret && <Checkbox name="isPublic" label="The client no longer has a secret" />}
      </div>
    </details>
  );
}

export function ProviderForm({ provider }: { provider: Provider | null }): ReactNode {
  const { id: serverId, kind } = useServer();
  const isHosted = kind === 'hosted';
  const choices = SOURCES.slice(isHosted ? 1 : 0);
  const [source, setSource] = useState(provider ? (provider.isDiscovered ? 'Issuer' : 'Endpoints') : choices[0]);
  // What the server answers replaces what it said before.
  const kept = source === 'Ask the server' ? null : provider;
  return (
    <FormDialog
      title={provider ? `Change ${provider.name}` : 'Set the provider'}
      description={
        provider
          ? 'Any change but to the name or the secret needs the secret again, and disconnects everyone.'
          : 'From then on, every call needs a person with a connected account. Agent tokens and JWTs are refused.'
      }
      submit="Save"
      done="Provider saved"
      onSubmit={(values) =>
        call('PUT /servers/{serverId}/account-provider', { serverId, body: readBody(values, kept) })
      }
    >
      <Input name="name" label="Name" placeholder="GitHub" defaultValue={provider?.name} />
      <Switcher label="How to find the provider" choices={choices} value={source ?? 'Issuer'} onChange={setSource} />
      {source === 'Issuer' && (
        <Input
          name="issuer"
          label="Issuer"
          type="url"
          placeholder="https://login.example.com"
          defaultValue={provider?.issuer}
        />
      )}
      {source === 'Endpoints' && <EndpointFields provider={provider} />}
      {source !== 'Ask the server' && (
        <div className="pair">
          <Input
            name="clientId"
            label="Client id"
            optional={source !== 'Endpoints'}
            hint={source !== 'Endpoints' && 'Left empty, Fusegate registers itself.'}
            defaultValue={provider?.clientId}
          />
          <Input name="clientSecret" label="Client secret" className="masked" optional />
        </div>
      )}
      <Input name="scopes" label="Scopes" optional defaultValue={provider?.scopes.join(' ')} />
      {isHosted && <HostedFields provider={provider} />}
      <MoreFields key={String(!kept)} provider={kept} isHosted={isHosted} />
    </FormDialog>
  );
}
