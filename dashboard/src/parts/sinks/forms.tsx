import { useState, type ReactNode } from 'react';
import { call, type Item } from '../../api/client.ts';
import { FormDialog, reveal } from '../../ui/dialog.tsx';
import { Checkbox, Input, Select } from '../../ui/fields.tsx';

export type Sink = Item<'GET /operator/sinks'>;

/** A tenant's sinks and the operator's own have the same routes. */
export type SinkDoor =
  { base: '/tenants/{tenantId}/sinks'; ids: { tenantId: string } } | { base: '/operator/sinks'; ids: object };

const KIND_CODES = ['splunk', 'datadog', 'elasticsearch', 'syslog', 'otlp', 'webhook'] as const;
export const KINDS: Record<Sink['kind'], { name: string; example: string; token?: string }> = {
  splunk: { name: 'Splunk', example: 'https://splunk.example.com:8088/services/collector/event', token: 'HEC token' },
  datadog: { name: 'Datadog', example: 'https://http-intake.logs.datadoghq.com/api/v2/logs', token: 'API key' },
  elasticsearch: { name: 'Elasticsearch', example: 'https://elastic.example.com/fusegate/_bulk', token: 'API key' },
  syslog: { name: 'Syslog', example: 'tls://syslog.example.com:6514' },
  otlp: { name: 'OpenTelemetry', example: 'https://collector.example.com/v1/logs', token: 'Bearer token' },
  webhook: { name: 'Webhook', example: 'https://example.com/hooks/audit', token: 'Signing secret' },
};
const FORMATS = [
  ['fusegate', 'As it was sealed'],
  ['ocsf', 'OCSF'],
] as const;

export function AddSink({ door: { base, ids } }: { door: SinkDoor }): ReactNode {
  const [kind, setKind] = useState<Sink['kind']>('splunk');
  const { example, token } = KINDS[kind];
  return (
    <FormDialog
      title="Add a sink"
      submit="Add"
      done="Sink added"
      onSubmit={(values) =>
        call(`POST ${base}`, {
          ...ids,
          body: {
            kind,
            url: values.text('url'),
            name: values.optional('name'),
            token: values.optional('token'),
            format: values.choice('format', ['fusegate', 'ocsf']),
            from: values.checked('history') ? undefined : new Date().toISOString(),
          },
        })
      }
      onDone={({ secret }) => secret && reveal('signing secret', secret)}
    >
      <div className="pair">
        <Select
          label="Kind"
          options={KIND_CODES.map((code) => [code, KINDS[code].name])}
          value={kind}
          onChange={({ target }) => setKind(KIND_CODES[target.selectedIndex] ?? kind)}
        />
        <Select name="format" label="Format" options={FORMATS} />
      </div>
      <Input name="url" label="URL" placeholder={example} hint="The full endpoint." />
      {token && (
        <Input name="token" label={token} className="masked" optional={kind !== 'splunk' && kind !== 'datadog'} />
      )}
      <Input name="name" label="Name" optional />
      <Checkbox name="history" label="Also send the events so far" defaultChecked />
    </FormDialog>
  );
}

export function EditSink({ door: { base, ids }, sink }: { door: SinkDoor; sink: Sink }): ReactNode {
  const { token } = KINDS[sink.kind];
  return (
    <FormDialog
      title={`Change ${sink.name}`}
      submit="Save"
      done="Sink changed"
      onSubmit={async (values) => {
        const body = {
          name: values.text('name'),
          url: values.text('url') === sink.url ? undefined : values.text('url'),
          token: values.optional('token'),
          format: values.choice('format', ['fusegate', 'ocsf']),
          enabled: !values.checked('paused'),
        };
        await call(`PATCH ${base}/{sinkId}`, { ...ids, sinkId: sink.id, body });
        if (!values.text('from')) return;
        const from = new Date(values.text('from')).toISOString();
        await call(`POST ${base}/{sinkId}/replay`, { ...ids, sinkId: sink.id, body: { from } });
      }}
    >
      <div className="pair">
        <Input name="name" label="Name" defaultValue={sink.name} />
        <Select name="format" label="Format" options={FORMATS} defaultValue={sink.format} />
      </div>
      <Input name="url" label="URL" defaultValue={sink.url} />
      {token && (
        <Input name="token" label={token} className="masked" optional hint="To replace it, or with a new URL." />
      )}
      <Input name="from" label="Send the log again, from" type="datetime-local" optional />
      <Checkbox
        name="paused"
        label="Paused"
        hint="Events wait, and are sent when it resumes."
        defaultChecked={!sink.enabled}
      />
    </FormDialog>
  );
}
