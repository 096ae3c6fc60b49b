import { Download, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation, useSearchParams } from 'wouter';
import { urlOf } from '../../api/client.ts';
import { useList } from '../../api/queries.ts';
import { serverPath } from '../../shell/urls.ts';
import { Code } from '../../ui/code.tsx';
import { Dialog, Opener } from '../../ui/dialog.tsx';
import { SelectFilter, TextFilter, TimeFilter } from '../../ui/filters.tsx';
import { Empty } from '../../ui/states.tsx';
import { List } from '../../ui/table.tsx';
import { Named, Quiet, Time } from '../../ui/text.tsx';
import { CLI } from '../clients.ts';
import type { Lookup } from '../lookups.ts';
import type { Door } from './door.ts';
import { nameOfPrincipal, Outcome, ShowRecord, type AuditEvent } from './event.tsx';

const FILTERS = [
  'type',
  'serverId',
  'tool',
  'principalId',
  'tokenId',
  'address',
  'outcome',
  'callId',
  'since',
  'until',
];

function useFilters(): Record<string, string> {
  const [params] = useSearchParams();
  const given = [...params].filter(([name, value]) => FILTERS.includes(name) && value.trim());
  return Object.fromEntries(given.map(([name, value]) => [name, value.trim()]));
}

function DownloadLink({ href, name, children }: { href: string; name?: string; children: ReactNode }): ReactNode {
  return (
    <a className="button" href={href} download={name ?? true}>
      <Download /> {children}
    </a>
  );
}

export function Export({ door: { base, ids } }: { door: Door }): ReactNode {
  const filters = useFilters();
  const dialog = (
    <Dialog title="Export">
      <h3>What this search finds</h3>
      <div className="row">
        <DownloadLink href={urlOf(`GET ${base}/events/download`, { ...ids, ...filters, format: 'csv' })}>
          CSV
        </DownloadLink>
        <DownloadLink href={urlOf(`GET ${base}/events/download`, { ...ids, ...filters, format: 'ndjson' })}>
          NDJSON
        </DownloadLink>
      </div>
      <h3>The whole log, signed</h3>
      <div className="row">
        <DownloadLink href={urlOf(`GET ${base}/export`, ids)} name="audit.ndjson">
          Log
        </DownloadLink>
        <DownloadLink href={urlOf('GET /audit/key', {})} name="audit-key.pem">
          Public key
        </DownloadLink>
      </div>
      <Code label="verify command">{`${CLI} audit verify audit.ndjson --key audit-key.pem`}</Code>
    </Dialog>
  );
  return <Opener dialog={dialog}>Export</Opener>;
}

/** `servers` are those of the tenant, where the log is a tenant's. */
export function AuditSearch({ door: { base, ids }, servers }: { door: Door; servers?: Lookup }): ReactNode {
  const filters = useFilters();
  const [location] = useLocation();
  const query = useList(`GET ${base}/events`, { ...ids, ...filters });
  const isFiltered = Object.keys(filters).length > 0;
  const narrow = (text: ReactNode, name: string, value: string | undefined): ReactNode =>
    value ? <Link href={`${location}?${new URLSearchParams({ ...filters, [name]: value })}`}>{text}</Link> : text;
  return (
    <>
      <div className="filters">
        <TextFilter name="type" label="Event type" />
        {servers && (
          <>
            <SelectFilter name="serverId" label="Server" options={[['', 'Every server'], ...servers.options]} />
            <TextFilter name="tool" label="Tool" />
            <TextFilter name="outcome" label="Outcome" />
            <TextFilter name="callId" label="Call id" />
          </>
        )}
        <TextFilter name="principalId" label="Principal id" />
        {filters.tokenId && <TextFilter name="tokenId" label="Token id" />}
        {filters.address && <TextFilter name="address" label="Address" />}
        <div className="row">
          <TimeFilter name="since" label="From" />
          <TimeFilter name="until" label="Until" />
          {isFiltered && (
            <Link className="button plain" href={location}>
              <X /> Clear
            </Link>
          )}
        </div>
      </div>
      <List<AuditEvent>
        label="Events"
        query={query}
        columns={{
          Event: ({ type }) => <Named name={narrow(type, 'type', type)} />,
          Time: ({ time }) => <Time value={time} exact />,
          By: (event) => narrow(nameOfPrincipal(event), 'principalId', event.principal?.id),
          On: ({ serverId, members, tool, name, email }) => (
            <span className="row">
              {servers && serverId && narrow(servers.nameOf(serverId), 'serverId', serverId)}
              {servers &&
                members?.map((member) => (
                  <span key={member.serverId}>
                    → {narrow(servers.nameOf(member.serverId), 'serverId', member.serverId)}
                  </span>
                ))}
              {tool && narrow(<code className="chip">{tool}</code>, 'tool', tool)}
              <Quiet>{[name, email].find((text) => typeof text === 'string')}</Quiet>
            </span>
          ),
          Outcome: (event) => narrow(<Outcome event={event} />, 'outcome', event.outcome),
        }}
        actions={(event) => (
          <>
            {servers && event.serverId && event.callId && (
              <Link
                className="button plain"
                href={serverPath(
                  { ...event, id: event.members?.at(-1)?.serverId ?? event.serverId },
                  `calls/${event.callId}`,
                )}
              >
                Call
              </Link>
            )}
            <ShowRecord event={event} />
          </>
        )}
        empty={
          query.hasNextPage ? (
            <Empty title="Nothing found so far" text="The log is long. Show more to search further back." />
          ) : isFiltered ? (
            <Empty
              title="No event matches"
              text="A filter must match in full, and be spelled as the log spells it: tool.call, billing_get_invoice."
            />
          ) : (
            <Empty title="No events yet" text="Every call and every change shows here." />
          )
        }
      />
    </>
  );
}
