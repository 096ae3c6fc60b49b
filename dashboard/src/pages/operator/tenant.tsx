import type { ReactNode } from 'react';
import { Link, useLocation, useParams } from 'wouter';
import { call, type Body, type Output } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { DeleteByName } from '../../parts/delete-by-name.tsx';
import { RateFields, readRate } from '../../parts/rate.tsx';
import type { Tenant } from '../../shell/scope.ts';
import { tenantPath } from '../../shell/urls.ts';
import { Confirm } from '../../ui/dialog.tsx';
import { Input, TextArea } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Badge } from '../../ui/text.tsx';
import type { Values } from '../../ui/values.ts';

type Quota = Output<'GET /tenants/{tenantId}/limits'>['limits'][number];

const QUOTAS = [
  ['day', 'Calls a day'],
  ['month', 'Calls a month'],
  ['concurrent', 'Calls at a time'],
] as const;

/** Of several of one kind, the lowest is the one that holds. */
function findQuota(quotas: Quota[], kind: string): number | undefined {
  const pairs = quotas.map((quota) => ('period' in quota ? quota : { period: 'concurrent', limit: quota.concurrent }));
  const limits = pairs.filter(({ period }) => period === kind).map(({ limit }) => limit);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

function readQuotas(values: Values): Quota[] {
  return QUOTAS.flatMap(([kind]): Quota[] => {
    const limit = values.number(kind);
    if (limit === undefined) return [];
    return [kind === 'concurrent' ? { concurrent: limit } : { period: kind, limit }];
  });
}

function readOpenings(values: Values): NonNullable<Tenant['egressOpenings']> {
  return (values.text('openings').match(/\S.*/g) ?? []).map((line) => {
    const [cidr = '', ...ports] = line.match(/[^\s,]+/g) ?? [];
    if (ports.some((port) => !/^\d+$/.test(port))) throw new Error(`Write one range a line, then its ports: "${line}"`);
    return { cidr, ports: ports.length > 0 ? ports.map(Number) : undefined };
  });
}

function Quotas({ tenantId }: { tenantId: string }): ReactNode {
  return (
    <Card title="Quotas" description="For all of its servers together. Days and months are those of the UTC calendar.">
      <Loaded query={useApi('GET /tenants/{tenantId}/limits', { tenantId })}>
        {({ limits }) => (
          <Form
            saved={limits}
            submit="Save"
            onSubmit={(values) =>
              call('PUT /tenants/{tenantId}/limits', { tenantId, body: { limits: readQuotas(values) } })
            }
          >
            {QUOTAS.map(([kind, label]) => (
              <Input
                key={kind}
                name={kind}
                label={label}
                type="number"
                optional
                defaultValue={findQuota(limits, kind)}
              />
            ))}
          </Form>
        )}
      </Loaded>
    </Card>
  );
}

function Manage({ tenant }: { tenant: Tenant }): ReactNode {
  const { id: tenantId, name, suspended, maxServers, rateLimit, egressOpenings } = tenant;
  const [, navigate] = useLocation();
  const change = (body: Body<'PATCH /tenants/{tenantId}'>): Promise<unknown> =>
    call('PATCH /tenants/{tenantId}', { tenantId, body });
  const suspend = (
    <Confirm
      verb={suspended ? 'Lift suspension' : 'Suspend'}
      look={suspended ? 'primary' : 'danger'}
      title={suspended ? `Let ${name} serve again?` : `Suspend ${name}?`}
      action={() => change({ suspended: !suspended })}
      done={suspended ? 'Suspension lifted' : 'Tenant suspended'}
    />
  );
  const remove = suspended && (
    <DeleteByName
      name={name}
      description="Its servers, tokens and secrets go with it. You can still read its audit log."
      action={() => call('DELETE /tenants/{tenantId}', { tenantId }).then(() => navigate('/operator/tenants'))}
    />
  );
  return (
    <Page
      title={
        <>
          {name} {suspended && <Badge tone="danger">Suspended</Badge>}
        </>
      }
      actions={
        <Link className="button" href={tenantPath(tenantId)}>
          Open its servers
        </Link>
      }
    >
      <Card title="General">
        <Form
          submit="Save"
          saved={[name, maxServers, rateLimit, egressOpenings]}
          onSubmit={(values) =>
            change({
              name: values.text('name'),
              maxServers: values.number('maxServers') ?? null,
              rateLimit: readRate(values) ?? null,
              egressOpenings: readOpenings(values),
            })
          }
        >
          <div className="pair">
            <Input name="name" label="Name" defaultValue={name} />
            <Input
              name="maxServers"
              label="Most servers"
              type="number"
              optional
              defaultValue={maxServers ?? undefined}
            />
          </div>
          <RateFields rate={rateLimit} />
          <TextArea
            name="openings"
            label="Private ranges that it may reach"
            optional
            defaultValue={egressOpenings?.map(({ cidr, ports = [] }) => [cidr, ...ports].join(' ')).join('\n')}
            hint="One a line, then any ports that it is narrowed to: 10.20.0.0/16 443 5432"
          />
        </Form>
      </Card>
      <Quotas tenantId={tenantId} />
      <Card
        title="Suspension"
        description="Its servers refuse every call. Its members can still read its log and revoke tokens."
        actions={suspend}
      />
      <Card title="Delete this tenant" description="Only a suspended tenant can be deleted." actions={remove} />
    </Page>
  );
}

export function ManageTenant(): ReactNode {
  const query = useApi('GET /tenants/{tenantId}', { tenantId: useParams<{ tenantId: string }>().tenantId });
  return <Loaded query={query}>{(tenant) => <Manage tenant={tenant} />}</Loaded>;
}
