import type { ReactNode } from 'react';
import { ApiError, call } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { useCan, useServer } from '../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../ui/dialog.tsx';
import { Input, TextArea } from '../../ui/fields.tsx';
import { Card } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Chips, Facts, Time } from '../../ui/text.tsx';

function SetCertificate(): ReactNode {
  const { id: serverId } = useServer();
  return (
    <FormDialog
      title="Set the client certificate"
      submit="Save"
      done="Certificate saved"
      onSubmit={(values) =>
        call('PUT /servers/{serverId}/client-certificate', {
          serverId,
          body: { certificate: values.text('certificate'), key: values.text('key'), hosts: values.list('hosts') ?? [] },
        })
      }
    >
      <TextArea name="certificate" label="Certificate" hint="The chain as PEM, its own certificate first." />
      <TextArea name="key" label="Private key" className="masked" hint="As PEM, without a passphrase." />
      <Input name="hosts" label="Show it to the hosts" placeholder="api.example.com" />
    </FormDialog>
  );
}

export function ClientCertificate(): ReactNode {
  const { id: serverId } = useServer();
  const query = useApi('GET /servers/{serverId}/client-certificate', { serverId });
  const isAbsent = query.error instanceof ApiError && query.error.status === 404;
  const actions = useCan('developer') && (
    <>
      {query.isSuccess && (
        <Confirm
          verb="Delete"
          look="danger"
          title="Delete the client certificate?"
          description="Hosts that ask for it will refuse the connector."
          action={() => call('DELETE /servers/{serverId}/client-certificate', { serverId })}
          done="Certificate deleted"
        />
      )}
      <Opener dialog={<SetCertificate />}>Set certificate</Opener>
    </>
  );
  return (
    <Card title="Client certificate" description="For a backend that asks for mutual TLS." actions={actions}>
      {!isAbsent && (
        <Loaded query={query}>
          {({ subject, hosts, expiresAt, fingerprint }) => (
            <Facts
              facts={{
                Subject: subject,
                Hosts: <Chips values={hosts} none="None" />,
                Expires: <Time value={expiresAt} />,
                Fingerprint: <code>{fingerprint}</code>,
              }}
            />
          )}
        </Loaded>
      )}
    </Card>
  );
}
