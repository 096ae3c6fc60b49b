import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { call, type Output } from '../../api/client.ts';
import { useServer, useTenant } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Checkbox, Input, TextArea } from '../../ui/fields.tsx';

export type Remote = Output<'PATCH /servers/{serverId}/remote'>;

const URL_HINT = 'Its Streamable HTTP endpoint.';
const HEADERS = { name: 'headers', label: 'Headers', placeholder: 'Authorization: Bearer …', optional: true };

function readHeaders(text: string): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [at, line] of text.split(/\r\n?|\n/).entries()) {
    if (line.trim() === '') continue;
    const [, name, value] = /^\s*([\w-]+)\s*:(.+)$/.exec(line) ?? [];
    if (!name || !value) throw new Error(`Line ${at + 1} of the headers must look like "Name: value".`);
    if (headers.has(name)) throw new Error(`The header ${name} is given twice.`);
    headers.set(name, value);
  }
  return Object.fromEntries(headers);
}

export function CreateRemoteServer(): ReactNode {
  const { id: tenantId } = useTenant();
  const [, navigate] = useLocation();
  return (
    <FormDialog
      title="Add a remote server"
      description="Agents get what it offers now. Whatever it changes later waits for an admin."
      submit="Add"
      onSubmit={async (values) => {
        const remote = { url: values.text('url'), headers: readHeaders(values.text('headers')) };
        return call('POST /tenants/{tenantId}/servers', { tenantId, body: { name: values.text('name'), remote } });
      }}
      onDone={(server) => navigate(serverPath(server))}
    >
      <Input name="name" label="Name" placeholder="tickets" />
      <Input name="url" label="URL" type="url" placeholder="https://mcp.example.com/mcp" hint={URL_HINT} />
      <TextArea {...HEADERS} hint="One to a line. They are stored encrypted, and never shown again." />
    </FormDialog>
  );
}

export function ChangeRemote({ remote }: { remote: Remote }): ReactNode {
  const { id: serverId } = useServer();
  return (
    <FormDialog
      title="Change the upstream"
      description="What you leave empty stays as it is. A new URL needs the headers again."
      submit="Save"
      done="Upstream changed"
      onSubmit={async (values) => {
        const text = values.text('headers');
        const headers = text || values.checked('clear') ? readHeaders(text) : undefined;
        return call('PATCH /servers/{serverId}/remote', { serverId, body: { url: values.optional('url'), headers } });
      }}
    >
      <Input name="url" label="URL" type="url" placeholder={remote.url} hint={URL_HINT} optional />
      <TextArea {...HEADERS} hint="One to a line. They replace all the present ones." />
      {remote.headerNames.length > 0 && <Checkbox name="clear" label="Drop the present headers" />}
    </FormDialog>
  );
}
