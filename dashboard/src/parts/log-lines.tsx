import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Item } from '../api/client.ts';
import { useServer } from '../shell/scope.ts';
import { serverPath } from '../shell/urls.ts';
import { Empty } from '../ui/states.tsx';
import { Time } from '../ui/text.tsx';

const LEVEL_TONES = { debug: 'neutral', info: 'neutral', warn: 'warning', error: 'danger' };

export const FOR_DEVELOPERS = (
  <Empty title="Logs are for developers" text="A log holds whatever a connector printed, so a viewer cannot read it." />
);

export function LogLines({
  lines,
  linked,
}: {
  lines: Item<'GET /servers/{serverId}/logs'>[];
  linked?: boolean;
}): ReactNode {
  const server = useServer();
  return (
    <ol className="lines" aria-label="Log lines">
      {lines.map(({ id, time, level, text, callId }) => (
        <li key={id}>
          <Time value={time} exact />
          <span className={`level ${LEVEL_TONES[level]}`}>{level}</span>
          <pre>{text}</pre>
          {linked && callId && <Link href={serverPath(server, `calls/${callId}`)}>call {callId.slice(-6)}</Link>}
        </li>
      ))}
    </ol>
  );
}
