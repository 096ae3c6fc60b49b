import type { ReactNode } from 'react';
import { Link, useParams } from 'wouter';
import { call, type Output } from '../../api/client.ts';
import { useApi, useList } from '../../api/queries.ts';
import { nameOfPrincipal, Outcome, ShowRecord, type AuditEvent } from '../../parts/audit/event.tsx';
import { FOR_DEVELOPERS, LogLines } from '../../parts/log-lines.tsx';
import { useServers } from '../../parts/lookups.ts';
import { StopCalls } from '../../parts/stop-calls.tsx';
import { useCan, useServer } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { Code } from '../../ui/code.tsx';
import { Confirm, Dialog, openDialog, Opener } from '../../ui/dialog.tsx';
import { formatCode, formatMs } from '../../ui/format.ts';
import { Card, Notice, Section } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { Facts, Time } from '../../ui/text.tsx';

/** A call's lines and its last event are stored a moment after its answer. */
const SETTLING = { refetchInterval: 3000 };

function showCapture(capture: Output<'GET /servers/{serverId}/calls/{callId}/capture'>): void {
  openDialog(
    <Dialog title="Captured call" description={capture.truncated && 'It was too long to keep whole.'}>
      <h3>Arguments</h3>
      <Code label="arguments" scrolls>
        {capture.arguments}
      </Code>
      <h3>Result</h3>
      <Code label="result" scrolls>
        {capture.result}
      </Code>
    </Dialog>,
  );
}

function Summary({ event }: { event: AuditEvent }): ReactNode {
  const server = useServer();
  const { tool, type, principal, deploymentId, durationMs, address, callId } = event;
  const { nameOf } = useServers(server.tenantId);
  const way = [event.serverId ?? server.id, ...(event.members ?? []).map(({ serverId }) => serverId)];
  const runner = { ...server, id: way.at(-1) ?? server.id };
  const actions = (
    <>
      <ShowRecord event={event} />
      {useCan('admin') && principal?.id && (
        <Opener look="danger" dialog={<StopCalls principalId={principal.id} />}>
          Stop this caller
        </Opener>
      )}
    </>
  );
  return (
    <Card title={tool ?? type} description={<code>{callId}</code>} actions={actions}>
      <Facts
        facts={{
          Outcome: event.outcome ? <Outcome event={event} /> : 'Started, and no end is recorded',
          Time: <Time value={event.time} exact />,
          Took: durationMs !== undefined && formatMs(durationMs),
          Principal: principal && `${nameOfPrincipal(event)} (${principal.kind})`,
          Address: address,
          Servers:
            way.length > 1 &&
            way.map((id, index) => (
              <span key={id}>
                {index > 0 && ' → '}
                <Link href={serverPath({ ...server, id }, `calls/${callId}`)}>{nameOf(id)}</Link>
              </span>
            )),
          Deployment: deploymentId && (
            <Link href={serverPath(runner, `deployments/${deploymentId}`)}>The one that served it</Link>
          ),
        }}
      />
    </Card>
  );
}

function Trace({ callId }: { callId: string }): ReactNode {
  const ids = { serverId: useServer().id, callId };
  const read = useCan('admin') && (
    <Confirm
      verb="Read"
      look="primary"
      title="Read the arguments and the result?"
      description="The audit log records that you did."
      action={() => call('GET /servers/{serverId}/calls/{callId}/capture', ids)}
      onDone={showCapture}
    />
  );
  return (
    <Loaded query={useApi('GET /servers/{serverId}/calls/{callId}', ids, SETTLING)}>
      {({ logs, omitted, captured }) => (
        <>
          {captured && (
            <Notice tone="accent" action={read}>
              This call's arguments and result were captured.
            </Notice>
          )}
          <Section title="Outbound requests">
            <Table
              label="Outbound requests"
              rows={logs.flatMap(({ request }) => request ?? [])}
              columns={{
                Request: ({ method, host }) => <code>{`${method} ${host}`}</code>,
                Answer: ({ status, outcome }) => status ?? formatCode(outcome),
                Took: ({ durationMs }) => formatMs(durationMs),
              }}
              empty={<Empty title="No requests" text="None is on record for this call." />}
            />
          </Section>
          <Section title="Log" description={omitted > 0 && `${omitted} earlier lines are left out.`}>
            {logs.length > 0 ? (
              <LogLines lines={logs} />
            ) : (
              <Empty title="No lines" text="None is on record for this call." />
            )}
          </Section>
        </>
      )}
    </Loaded>
  );
}

export function CallPage(): ReactNode {
  const { id: serverId, tenantId } = useServer();
  const { callId } = useParams<{ callId: string }>();
  const canTrace = useCan('developer');
  return (
    <Loaded query={useList('GET /tenants/{tenantId}/audit/events', { tenantId, serverId, callId }, SETTLING)}>
      {(events) => {
        const event = events.find(({ outcome }) => outcome) ?? events.at(-1);
        if (!event)
          return <Empty title="No record of this call" text="One that has only just been made shows in a moment." />;
        return (
          <>
            <Summary event={event} />
            {canTrace ? <Trace callId={callId} /> : FOR_DEVELOPERS}
          </>
        );
      }}
    </Loaded>
  );
}
