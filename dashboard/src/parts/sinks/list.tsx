import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { Confirm, Dialog, Opener } from '../../ui/dialog.tsx';
import { formatCount, formatMs } from '../../ui/format.ts';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Quiet, Status, Time } from '../../ui/text.tsx';
import { EditSink, KINDS, type Sink, type SinkDoor } from './forms.tsx';

type Progress = Pick<Sink, 'enabled' | 'isFailing' | 'lastError' | 'lagEvents' | 'lagMs'>;

function SinkStatus({ enabled, isFailing, lastError }: Progress): ReactNode {
  if (!enabled) return <Status tone="neutral">Paused</Status>;
  if (!isFailing) return <Status tone="good">Delivering</Status>;
  return (
    <div className="stack tight">
      <Status tone="danger">Failing</Status>
      <small>{lastError}</small>
    </div>
  );
}

export const PROGRESS_COLUMNS = {
  Status: SinkStatus,
  Lag: ({ lagEvents, lagMs }: Progress): ReactNode =>
    lagEvents > 0 ? `${formatCount(lagEvents, 'event')}, ${formatMs(lagMs)}` : <Quiet>Up to date</Quiet>,
};

function SetAside({ door: { base, ids }, sink }: { door: SinkDoor; sink: Sink }): ReactNode {
  return (
    <Dialog title={`Refused by ${sink.name}`} description="These events were set aside, so that the rest could go on.">
      <List
        label="Refused events"
        query={useList(`GET ${base}/{sinkId}/set-aside`, { ...ids, sinkId: sink.id })}
        columns={{
          Events: ({ count, firstSeq, lastSeq }) =>
            count === 1 ? `Number ${firstSeq}` : `${count} of numbers ${firstSeq} to ${lastSeq}`,
          Reason: ({ reason }) => reason,
          When: ({ createdAt }) => <Time value={createdAt} />,
        }}
      />
    </Dialog>
  );
}

function SinkActions({ door, sink }: { door: SinkDoor; sink: Sink }): ReactNode {
  const ids = { ...door.ids, sinkId: sink.id };
  async function test(): Promise<number> {
    const { ok, error, durationMs } = await call(`POST ${door.base}/{sinkId}/test`, ids);
    if (!ok) throw new Error(error ?? 'It did not take the event.');
    return durationMs;
  }
  return (
    <>
      <Confirm
        verb="Test"
        look="plain"
        title={`Send ${sink.name} a test event?`}
        action={test}
        done={(ms) => `Delivered in ${formatMs(ms)}`}
      />
      <Opener look="plain" dialog={<EditSink door={door} sink={sink} />}>
        Edit
      </Opener>
      <Confirm
        verb="Delete"
        title={`Delete ${sink.name}?`}
        description="It gets no further events."
        action={() => call(`DELETE ${door.base}/{sinkId}`, ids)}
        done="Sink deleted"
      />
    </>
  );
}

export function SinkList({ door, canManage }: { door: SinkDoor; canManage: boolean }): ReactNode {
  return (
    <List
      label="Sinks"
      query={useList(`GET ${door.base}`, door.ids, { refetchInterval: 5000 })}
      columns={{
        Sink: ({ name, kind, url }) => <Named name={name}>{`${KINDS[kind].name} · ${url}`}</Named>,
        ...PROGRESS_COLUMNS,
        'Last delivery': (sink) => (
          <span className="row">
            <Time value={sink.lastDeliveredAt} />
            {sink.setAside > 0 && (
              <Opener look="danger" dialog={<SetAside door={door} sink={sink} />}>
                {sink.setAside} refused
              </Opener>
            )}
          </span>
        ),
      }}
      actions={canManage && ((sink) => <SinkActions door={door} sink={sink} />)}
      empty={
        <Empty
          title="No sinks"
          text="Send the log to Splunk, Datadog, Elasticsearch, syslog, OpenTelemetry or a webhook."
        />
      }
    />
  );
}
