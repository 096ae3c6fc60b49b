import { useState, type ReactNode } from 'react';
import { call, type Output } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { CLI } from '../../parts/clients.ts';
import { GrantCell, GrantFields, readGrant } from '../../parts/grant.tsx';
import { RateFields, readRate } from '../../parts/rate.tsx';
import { ExpiryField, readExpiry, TOKEN_COLUMNS, TokenActions } from '../../parts/tokens.tsx';
import { useCan, useServer, type Server } from '../../shell/scope.ts';
import { PUBLIC_URL } from '../../shell/urls.ts';
import { Code } from '../../ui/code.tsx';
import { FormDialog, Opener, reveal } from '../../ui/dialog.tsx';
import { Checkbox, Input, Select } from '../../ui/fields.tsx';
import { formatCode, formatRate } from '../../ui/format.ts';
import { Section, Warnings } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named } from '../../ui/text.tsx';

const KINDS = [
  ['agent', 'Agent: calls tools'],
  ['deploy', 'Deploy: uploads bundles'],
] as const;

function describeUse({ id, url }: Server, { kind, token, inUrl }: Output<'POST /servers/{serverId}/tokens'>): string {
  if (kind === 'deploy') return `${CLI} remote ${PUBLIC_URL} --server-id ${id} --token ${token}`;
  if (inUrl) return `${PUBLIC_URL}/t/${token}/mcp`;
  return JSON.stringify({ type: 'http', url, headers: { Authorization: `Bearer ${token}` } }, null, 2);
}

function CreateToken(): ReactNode {
  const server = useServer();
  const [kind, setKind] = useState('agent');
  return (
    <FormDialog
      title="Create a token"
      submit="Create"
      onSubmit={(values) => {
        const common = { name: values.text('name'), expiresAt: readExpiry(values) };
        const agent = { ...readGrant(values), rateLimit: readRate(values), inUrl: values.checked('inUrl') };
        return call('POST /servers/{serverId}/tokens', {
          serverId: server.id,
          body: kind === 'agent' ? { ...common, ...agent, kind } : { ...common, kind: 'deploy' },
        });
      }}
      onDone={(made) =>
        reveal(
          'token',
          made.token,
          <>
            <Warnings warnings={made.warnings} />
            <h3>{made.kind === 'deploy' ? 'In your project' : "In the client's configuration"}</h3>
            <Code label="example">{describeUse(server, made)}</Code>
          </>,
        )
      }
    >
      <Input name="name" label="Name" hint="Who or what will hold it. The audit log shows this." />
      <div className="pair">
        <Select label="Kind" options={KINDS} value={kind} onChange={({ target }) => setKind(target.value)} />
        <ExpiryField />
      </div>
      {kind === 'agent' && (
        <>
          <GrantFields />
          <RateFields />
          <Checkbox name="inUrl" label="Allow it in a URL" hint="Only for a client that cannot set headers." />
        </>
      )}
    </FormDialog>
  );
}

export function Tokens(): ReactNode {
  const canManage = useCan('developer');
  return (
    <Section
      title="Tokens"
      description="For scripts, services and pipelines. People need none: they sign in."
      actions={
        canManage && (
          <Opener look="primary" dialog={<CreateToken />}>
            Create token
          </Opener>
        )
      }
    >
      <List
        label="Tokens"
        query={useList('GET /servers/{serverId}/tokens', { serverId: useServer().id })}
        columns={{
          Name: ({ name, kind, rateLimit, inUrl }) => (
            <Named name={name}>
              {[formatCode(kind), rateLimit && formatRate(rateLimit), inUrl && 'allowed in a URL']
                .filter(Boolean)
                .join(' · ')}
            </Named>
          ),
          'May use': (token) => (token.kind === 'agent' ? <GrantCell {...token} /> : 'Deployments'),
          ...TOKEN_COLUMNS,
        }}
        actions={canManage && ((token) => <TokenActions token={token} />)}
        empty={<Empty title="No tokens" text="Create a deploy token to deploy, or an agent token to call tools." />}
      />
    </Section>
  );
}
