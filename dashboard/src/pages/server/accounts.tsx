import type { ReactNode } from 'react';
import { call, type Output } from '../../api/client.ts';
import { useApi, useList } from '../../api/queries.ts';
import { ACCOUNT_COLUMNS, DisconnectAccount } from '../../parts/accounts.tsx';
import { useCan, useMe, useServer, useTenant } from '../../shell/scope.ts';
import { Code } from '../../ui/code.tsx';
import { Confirm, Opener } from '../../ui/dialog.tsx';
import { Card, Section } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Chips, Facts, Named } from '../../ui/text.tsx';
import { ProviderForm, type Provider } from './accounts-provider.tsx';

type Setup = Output<'GET /servers/{serverId}/account-provider'>;

function ProviderFacts({ provider }: { provider: Provider }): ReactNode {
  const { name, issuer, authorizationUrl, clientId, scopes, credential, hosts } = provider;
  return (
    <Facts
      facts={{
        Provider: <Named name={name}>{issuer ?? authorizationUrl}</Named>,
        'Client id': <code>{clientId}</code>,
        Scopes: <Chips values={scopes} none="The provider's default" />,
        Credential: credential && <code>{credential}</code>,
        'Tokens go to': <Chips values={hosts} none="None" />,
      }}
    />
  );
}

function ProviderCard({ provider, redirectUri }: Setup): ReactNode {
  const { id: serverId } = useServer();
  const actions = useCan('admin') && (
    <>
      {provider && (
        <Confirm
          verb="Remove"
          look="danger"
          title={`Remove ${provider.name}?`}
          description="Every account is disconnected, and calls go on with the server's own credentials."
          action={() => call('DELETE /servers/{serverId}/account-provider', { serverId })}
          done="Provider removed"
        />
      )}
      <Opener look={provider ? undefined : 'primary'} dialog={<ProviderForm provider={provider} />}>
        {provider ? 'Edit' : 'Set provider'}
      </Opener>
    </>
  );
  return (
    <Card
      title="Provider"
      description="With an OAuth provider, this server acts as each person there, and not with one shared key."
      actions={actions}
    >
      {provider && <ProviderFacts provider={provider} />}
      <p className="quiet">The redirect URI to register with the provider:</p>
      <Code label="redirect URI">{redirectUri}</Code>
    </Card>
  );
}

function Connected({ connectUrl }: Setup): ReactNode {
  const { id: serverId, kind } = useServer();
  const { id } = useTenant();
  const isMember = useMe().memberships.some(({ tenantId }) => tenantId === id);
  const canManage = useCan('admin');
  const listing =
    kind === 'remote' ? " The server's lists are read with an admin's account, so connect one first." : '';
  const connect = isMember && connectUrl && (
    <a className="button" href={connectUrl}>
      Connect your account
    </a>
  );
  return (
    <Section title="Connected accounts" actions={connect}>
      <List
        label="Connected accounts"
        query={useList('GET /servers/{serverId}/accounts', { serverId })}
        columns={{ Person: ({ person }) => <Named name={person.name}>{person.email}</Named>, ...ACCOUNT_COLUMNS }}
        actions={
          canManage &&
          (({ id: accountId, person }) => (
            <DisconnectAccount
              whose={`${person.name}'s`}
              action={() => call('DELETE /servers/{serverId}/accounts/{accountId}', { serverId, accountId })}
            />
          ))
        }
        empty={
          <Empty
            title="Nobody has connected an account"
            text={`Each person's first call gives them a link.${listing}`}
          />
        }
      />
    </Section>
  );
}

export function ServerAccounts(): ReactNode {
  const { id: serverId } = useServer();
  const query = useApi('GET /servers/{serverId}/account-provider', { serverId });
  return (
    <Loaded query={query}>
      {(setup) => (
        <>
          <ProviderCard {...setup} />
          {setup.provider ? (
            <Connected {...setup} />
          ) : (
            <Empty title="No connected accounts" text="People can connect theirs once an admin has set a provider." />
          )}
        </>
      )}
    </Loaded>
  );
}
