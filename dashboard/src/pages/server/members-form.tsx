import { useRef, useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { call, type Input as ApiInput } from '../../api/client.ts';
import { useServers } from '../../parts/lookups.ts';
import { useTenant } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Input, Select } from '../../ui/fields.tsx';
import type { Values } from '../../ui/values.ts';

type Member = ApiInput<'PUT /servers/{serverId}/members'>['body']['members'][number];
type Row = Partial<Member> & { key: number };

function toPrefix(name: string): string {
  return (name.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-').slice(0, 32);
}

export function readMembers(values: Values): Member[] {
  return (values.list('rows') ?? []).map((key) => ({
    serverId: values.text(`server-${key}`),
    prefix: values.text(`prefix-${key}`),
    // A member that was given no tools must not gain them all from an empty field.
    tools: values.list(`tools-${key}`) ?? [],
  }));
}

/** `ownId` is of the virtual server, once it has one. */
export function MemberFields({ members, ownId }: { members: Partial<Member>[]; ownId?: string }): ReactNode {
  const servers = useServers(useTenant().id);
  const [rows, setRows] = useState<Row[]>(members.map((member, key) => ({ ...member, key })));
  const lastKey = useRef(members.length);
  const options = servers.options.filter(([id]) => id !== ownId);
  const change = (row: Row, changes: Partial<Member>): void =>
    setRows(rows.map((each) => (each === row ? { ...row, ...changes } : each)));
  function choose(row: Row, serverId: string): void {
    const suggest = (id = ''): string => toPrefix(servers.nameOf(id));
    const isOwn = row.prefix && row.prefix !== suggest(row.serverId);
    change(row, { serverId, prefix: isOwn ? row.prefix : suggest(serverId) });
  }
  return (
    <>
      <input type="hidden" name="rows" value={rows.map(({ key }) => key).join()} />
      {rows.map((row, index) => (
        <fieldset key={row.key} className="stack tight" aria-label={`Member ${index + 1}`}>
          <div className="row spread">
            <h3>Member {index + 1}</h3>
            {rows.length > 1 && (
              <button type="button" className="button plain danger" onClick={() => setRows(rows.toSpliced(index, 1))}>
                Remove
              </button>
            )}
          </div>
          <Select
            name={`server-${row.key}`}
            label="Server"
            options={[['', 'Choose one'], ...options]}
            value={row.serverId ?? ''}
            onChange={({ target }) => choose(row, target.value)}
          />
          <Input
            name={`prefix-${row.key}`}
            label="Prefix"
            value={row.prefix ?? ''}
            onChange={({ target }) => change(row, { prefix: target.value })}
            hint={`Its tool "search" would be listed as "${row.prefix || 'prefix'}_search".`}
          />
          <Input
            name={`tools-${row.key}`}
            label="Tools"
            optional
            defaultValue={(row.tools ?? ['*']).join(', ')}
            hint="Names or patterns, without the prefix. * is every tool, later ones too."
          />
        </fieldset>
      ))}
      <div className="row">
        <button type="button" className="button" onClick={() => setRows([...rows, { key: lastKey.current++ }])}>
          Add a member
        </button>
      </div>
    </>
  );
}

export function CreateVirtualServer(): ReactNode {
  const { id: tenantId } = useTenant();
  const [, navigate] = useLocation();
  return (
    <FormDialog
      title="Combine servers"
      description="A virtual server is one URL for the tools of several servers. Each member's rules still hold."
      submit="Create"
      onSubmit={(values) =>
        call('POST /tenants/{tenantId}/servers', {
          tenantId,
          body: { name: values.text('name'), members: readMembers(values) },
        })
      }
      onDone={(server) => navigate(serverPath(server))}
    >
      <Input name="name" label="Name" placeholder="company" />
      <MemberFields members={[{}]} />
    </FormDialog>
  );
}
