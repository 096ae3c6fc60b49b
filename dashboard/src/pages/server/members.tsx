import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { call, type Output } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { useCan, useServer } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { FormDialog, Opener } from '../../ui/dialog.tsx';
import { formatCount } from '../../ui/format.ts';
import { Section, Warnings } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { Badge, Chips } from '../../ui/text.tsx';
import { MemberFields, readMembers } from './members-form.tsx';

type Member = Output<'GET /servers/{serverId}/members'>['members'][number];

function EditMembers({ members }: { members: Member[] }): ReactNode {
  const { id: serverId } = useServer();
  return (
    <FormDialog
      title="Edit members"
      description="Whoever may use this server reaches a new member's tools, as far as their grant's patterns match."
      submit="Save"
      done="Members saved"
      onSubmit={(values) =>
        call('PUT /servers/{serverId}/members', { serverId, body: { members: readMembers(values) } })
      }
    >
      <MemberFields members={members.filter(({ name }) => name !== null)} ownId={serverId} />
    </FormDialog>
  );
}

function MemberName({ member: { serverId, name, enabled } }: { member: Member }): ReactNode {
  const { tenantId } = useServer();
  if (name === null) return <Badge tone="danger">Deleted</Badge>;
  return (
    <span className="row">
      <Link href={serverPath({ tenantId, id: serverId })}>{name}</Link>
      {!enabled && <Badge tone="danger">Disabled</Badge>}
    </span>
  );
}

/** What a virtual server shows where another shows its deployment. */
export function VirtualMembers(): ReactNode {
  const canEdit = useCan('admin');
  return (
    <Loaded query={useApi('GET /servers/{serverId}/members', { serverId: useServer().id })}>
      {({ members, warnings }) => (
        <Section
          title="Members"
          description="The servers whose tools this one lists. A call passes the rules of both."
          actions={canEdit && <Opener dialog={<EditMembers members={members} />}>Edit members</Opener>}
        >
          <Warnings warnings={warnings} />
          <Table
            label="Members"
            rows={members}
            columns={{
              Server: (member) => <MemberName member={member} />,
              Prefix: ({ prefix }) => <code>{prefix}_</code>,
              Chosen: ({ tools = ['*'] }) => <Chips values={tools} none="None" />,
              Listed: ({ toolCount }) => formatCount(toolCount, 'tool'),
            }}
          />
        </Section>
      )}
    </Loaded>
  );
}
