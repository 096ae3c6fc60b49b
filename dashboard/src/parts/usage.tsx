import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Output } from '../api/client.ts';
import { useApi } from '../api/queries.ts';
import { useTenant } from '../shell/scope.ts';
import { serverPath, tenantPath } from '../shell/urls.ts';
import { Chart } from '../ui/chart.tsx';
import { useFilter } from '../ui/filters.tsx';
import { formatMs, formatNumber } from '../ui/format.ts';
import { Section, Switcher } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Table } from '../ui/table.tsx';
import { Named, Quiet } from '../ui/text.tsx';

type Report = Output<'GET /tenants/{tenantId}/usage'>;
type Measures = Omit<Report['total'], 'histogram'>;

const RANGES = ['1h', '24h', '7d', '30d', '90d'] as const;
const TOP = 20;
const DAY_MS = 86_400_000;

const COLUMNS = {
  Calls: ({ calls }: Measures): ReactNode => formatNumber(calls),
  Errors: ({ errors }: Measures): ReactNode => formatNumber(errors),
  Refusals: ({ refusals }: Measures): ReactNode => formatNumber(refusals),
  Median: ({ p50Ms }: Measures): ReactNode => formatMs(p50Ms),
  p95: ({ p95Ms }: Measures): ReactNode => formatMs(p95Ms),
};

export function Charts({ report: { series, total, stepMs } }: { report: Report }): ReactNode {
  const clock = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  const format = new Intl.DateTimeFormat('en', {
    month: 'short',
    day: 'numeric',
    ...(stepMs < DAY_MS ? clock : { timeZone: 'UTC' }),
  });
  const formatPoint = ({ time }: { time: string }): string => format.format(new Date(time));
  return (
    <div className="columns">
      <Chart
        title="Calls"
        points={series}
        stacked
        series={[
          { name: 'Ok', tone: 'accent', value: countOk, total: formatNumber(countOk(total)) },
          { name: 'Refusals', tone: 'warning', value: (point) => point.refusals, total: formatNumber(total.refusals) },
          { name: 'Errors', tone: 'danger', value: (point) => point.errors, total: formatNumber(total.errors) },
        ]}
        formatValue={formatNumber}
        formatPoint={formatPoint}
      />
      <Chart
        title="Latency"
        points={series}
        series={[
          { name: 'p95', tone: 'neutral', value: (point) => point.p95Ms ?? 0, total: formatMs(total.p95Ms) },
          { name: 'Median', tone: 'accent', value: (point) => point.p50Ms ?? 0, total: formatMs(total.p50Ms) },
        ]}
        formatValue={formatMs}
        formatPoint={formatPoint}
      />
    </div>
  );
}

function countOk({ calls, errors, refusals }: Measures): number {
  return calls - errors - refusals;
}

function Breakdown({ report, ofServer }: { report: Report; ofServer: string | undefined }): ReactNode {
  const { id: tenantId } = useTenant();
  const toEvents = (name: string, filter: Record<string, string>): ReactNode => (
    <Link
      href={tenantPath(
        tenantId,
        `audit?${new URLSearchParams({ ...filter, ...(ofServer && { serverId: ofServer }) })}`,
      )}
    >
      {name}
    </Link>
  );
  const describe = ({ length }: unknown[]): string | undefined =>
    length < TOP ? undefined : `The ${TOP} with the most calls.`;
  return (
    <div className="stack loose measures">
      {!ofServer && (
        <Section title="By server" description={describe(report.servers)}>
          <Table
            label="By server"
            rows={report.servers}
            columns={{
              Server: ({ serverId: id, serverName }) =>
                id && serverName ? (
                  <Named name={<Link href={serverPath({ id, tenantId }, 'usage')}>{serverName}</Link>} />
                ) : (
                  <Quiet>Deleted</Quiet>
                ),
              ...COLUMNS,
            }}
          />
        </Section>
      )}
      <Section title="By tool" description={describe(report.tools)}>
        <Table
          label="By tool"
          rows={report.tools}
          columns={{
            Tool: ({ name, serverName }) => (
              <Named name={name ? toEvents(name, { tool: name }) : 'Others'}>{!ofServer && serverName}</Named>
            ),
            ...COLUMNS,
          }}
        />
      </Section>
      <Section title="By principal" description={describe(report.principals)}>
        <Table
          label="By principal"
          rows={report.principals}
          columns={{
            Principal: ({ id, name }) => <Named name={id ? toEvents(name ?? id, { principalId: id }) : 'Others'} />,
            ...COLUMNS,
          }}
        />
      </Section>
    </div>
  );
}

function useRange(): [(typeof RANGES)[number], (range: string) => void] {
  const [value, setRange] = useFilter('range');
  return [RANGES.find((range) => range === value) ?? '24h', setRange];
}

export function RangeSwitcher(): ReactNode {
  const [range, setRange] = useRange();
  return <Switcher label="Period" choices={RANGES} value={range} onChange={setRange} />;
}

/** Of one server, or else of the whole tenant. */
export function Usage({ serverId }: { serverId?: string }): ReactNode {
  const [range] = useRange();
  const input = { tenantId: useTenant().id, serverId, range };
  // Over a long period the rankings take far longer than the charts, which do not wait for them.
  const overTime = useApi('GET /tenants/{tenantId}/usage', { ...input, top: 0 }, { refetchInterval: 15_000 });
  const ranked = useApi(
    'GET /tenants/{tenantId}/usage',
    { ...input, top: TOP },
    { enabled: Boolean(overTime.data?.total.calls), refetchInterval: 60_000 },
  );
  return (
    <Loaded query={overTime}>
      {(report) =>
        report.total.calls === 0 ? (
          <Empty title="No calls in this period" text="Connect an agent, or run a tool in a server's playground." />
        ) : (
          <>
            <Charts report={report} />
            <Loaded query={ranked}>{(leaders) => <Breakdown report={leaders} ofServer={serverId} />}</Loaded>
          </>
        )
      }
    </Loaded>
  );
}
