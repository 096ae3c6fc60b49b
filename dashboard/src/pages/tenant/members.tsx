import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { call, type Item } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { ROLES, useCan, useMe, useRoles, useTenant, type Role } from '../../shell/scope.ts';
import { Confirm, FormDialog, Opener, reveal } from '../../ui/dialog.tsx';
import { Input, Select } from '../../ui/fields.tsx';
import { formatCode } from '../../ui/format.ts';
import { Page, Section } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Badge, Named, Quiet, Time } from '../../ui/text.tsx';

type Member = Item<'GET /tenants/{tenantId}/members'>;

const POWERS: Record<Role, string> = {
  user: 'connects agents, and sees no dashboard',
  viewer: 'sees everything, and changes nothing',
  developer: 'deploys, and sets secrets and tokens',
  admin: 'also sets policy, access and members',
  owner: 'also decides how members sign in',
};

function RoleField({ role }: { role: Role }): ReactNode {
  const options = useRoles().map((one) => [one, `${formatCode(one)}: ${POWERS[one]}`] as const);
  return <Select name="role" label="Role" options={options} defaultValue={role} />;
}

function Invite(): ReactNode {
  const { id: tenantId } = useTenant();
  return (
    <FormDialog
      title="Invite a person"
      description="You get a link to send them. It works once, within seven days."
      submit="Create link"
      onSubmit={(values) => {
        const body = { email: values.text('email'), role: values.choice('role', ROLES) };
        return call('POST /tenants/{tenantId}/invitations', { tenantId, body });
      }}
      onDone={({ url }) => reveal('invitation link', url)}
    >
      <Input name="email" label="Email" type="email" />
      <RoleField role="developer" />
    </FormDialog>
  );
}

function MemberActions({ member: { person, role } }: { member: Member }): ReactNode {
  const tenant = useTenant();
  const [, navigate] = useLocation();
  const isMe = useMe().id === person.id;
  const canManage = useCan(role === 'owner' ? 'owner' : 'admin');
  const ids = { tenantId: tenant.id, personId: person.id };
  const change = (
    <FormDialog
      title={`Change the role of ${person.name}`}
      submit="Save"
      description="A lower role can end the tokens and invitations that they have made, agent tokens included."
      done="Role changed"
      onSubmit={(values) =>
        call('PATCH /tenants/{tenantId}/members/{personId}', { ...ids, body: { role: values.choice('role', ROLES) } })
      }
    >
      <RoleField role={role} />
    </FormDialog>
  );
  return (
    <>
      {canManage && (
        <Opener look="plain" dialog={change}>
          Change role
        </Opener>
      )}
      {(canManage || isMe) && (
        <Confirm
          verb={isMe ? 'Leave' : 'Remove'}
          title={isMe ? `Leave ${tenant.name}?` : `Remove ${person.name}?`}
          description="Access ends at once, for connected agents too. So do the tokens and invitations made with it, agent tokens included."
          action={() => call('DELETE /tenants/{tenantId}/members/{personId}', ids)}
          done={isMe ? 'You have left' : 'Member removed'}
          onDone={() => isMe && navigate('/')}
        />
      )}
    </>
  );
}

export function Members(): ReactNode {
  const { id: tenantId } = useTenant();
  const canManage = useCan('admin');
  return (
    <Page
      title="Members"
      description="A role says what a person may manage. Each server's access list says which tools they may call."
      actions={
        canManage && (
          <Opener look="primary" dialog={<Invite />}>
            Invite
          </Opener>
        )
      }
    >
      <List
        label="Members"
        query={useList('GET /tenants/{tenantId}/members', { tenantId })}
        columns={{
          Person: ({ person }) => <Named name={person.name}>{person.email}</Named>,
          Role: ({ role, person }) => (
            <span className="row">
              {formatCode(role)} {person.disabled && <Badge tone="danger">Disabled</Badge>}
            </span>
          ),
          'Two-step': ({ person }) => (person.hasTotp ? 'On' : <Quiet>Off</Quiet>),
          Joined: ({ createdAt }) => <Time value={createdAt} />,
        }}
        actions={(member) => <MemberActions member={member} />}
        empty={<Empty title="No members yet" text="Invite an owner first, who can then invite the rest." />}
      />
      <Section title="Invitations">
        <List
          label="Invitations"
          query={useList('GET /tenants/{tenantId}/invitations', { tenantId })}
          columns={{
            Email: ({ email }) => <strong>{email}</strong>,
            Role: ({ role }) => formatCode(role),
            Expires: ({ expiresAt }) => <Time value={expiresAt} />,
          }}
          actions={
            canManage &&
            (({ id: invitationId, email }) => (
              <Confirm
                verb="Withdraw"
                title={`Withdraw the invitation of ${email}?`}
                action={() => call('DELETE /tenants/{tenantId}/invitations/{invitationId}', { tenantId, invitationId })}
                done="Invitation withdrawn"
              />
            ))
          }
          empty={<Empty title="No open invitations" text="One shows here until its link is used." />}
        />
      </Section>
    </Page>
  );
}
