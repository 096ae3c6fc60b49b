import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useApi, useList } from '../../api/queries.ts';
import { FOR_DEVELOPERS, LogLines } from '../../parts/log-lines.tsx';
import { useCan, useServer } from '../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../ui/dialog.tsx';
import { Input } from '../../ui/fields.tsx';
import { SelectFilter, TextFilter, useChoice, useFilter } from '../../ui/filters.tsx';
import { Notice, Section, Switcher } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { More } from '../../ui/table.tsx';
import { Time } from '../../ui/text.tsx';

const MODES = ['Live', 'Paused'] as const;
const LEVELS = ['debug', 'info', 'warn', 'error'];
const LEVEL_OPTIONS = [
  ['', 'Every level'],
  ['warn', 'Warnings and errors'],
  ['error', 'Errors'],
] as const;

function Lines(): ReactNode {
  const [mode, setMode] = useChoice('mode', MODES);
  const [[least], [search]] = [useFilter('level'), useFilter('search')];
  const input = { serverId: useServer().id, limit: 200 };
  const query = useList('GET /servers/{serverId}/logs', input, { refetchInterval: mode === 'Live' && 2000 });
  return (
    <>
      <div className="filters">
        <TextFilter name="search" label="Filter these lines" />
        <SelectFilter name="level" label="Level" options={LEVEL_OPTIONS} />
        <Switcher label="Updates" choices={MODES} value={mode} onChange={setMode} />
      </div>
      <Loaded query={query}>
        {(all) => {
          const lines = all.filter(
            ({ level, text }) =>
              LEVELS.indexOf(level) >= LEVELS.indexOf(least) && text.toLowerCase().includes(search.toLowerCase()),
          );
          if (lines.length > 0) return <LogLines lines={lines} linked />;
          if (all.length > 0) return <Empty title="No line matches" text={`None of the newest ${all.length} does.`} />;
          return (
            <Empty
              title="Nothing is logged yet"
              text="What the connector prints, throws and requests shows here as it happens."
            />
          );
        }}
      </Loaded>
      <More query={query} />
    </>
  );
}

export function Logs(): ReactNode {
  const { id: serverId } = useServer();
  const canCapture = useCan('admin');
  const until = useApi('GET /servers/{serverId}/capture', { serverId }, { refetchInterval: 30_000 }).data?.until;
  const start = (
    <FormDialog
      title="Capture arguments and results"
      description="They are stored encrypted, for admins to read on each call's page. Every reading is audited."
      submit="Start"
      done="Capturing"
      onSubmit={(values) =>
        call('PUT /servers/{serverId}/capture', { serverId, body: { minutes: Number(values.text('minutes')) } })
      }
    >
      <Input name="minutes" label="For, in minutes" type="number" defaultValue={15} />
    </FormDialog>
  );
  const stop = canCapture && (
    <Confirm
      verb="Stop"
      look="danger"
      title="Stop capturing?"
      action={() => call('DELETE /servers/{serverId}/capture', { serverId })}
      done="Capture stopped"
    />
  );
  return (
    <Section
      title="Logs"
      description="The newest line is first."
      actions={canCapture && !until && <Opener dialog={start}>Capture calls</Opener>}
    >
      {until && (
        <Notice tone="warning" action={stop}>
          Arguments and results are captured until <Time value={until} exact />.
        </Notice>
      )}
      {useCan('developer') ? <Lines /> : FOR_DEVELOPERS}
    </Section>
  );
}
