import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { call } from '../../api/client.ts';
import { useAll, useApi } from '../../api/queries.ts';
import { tenantDoor } from '../../parts/audit/door.ts';
import { Retention } from '../../parts/audit/retention.tsx';
import { describeLimit } from '../../parts/limits.ts';
import { useCan, useMe, useTenant } from '../../shell/scope.ts';
import { Input, Select } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { formatRate } from '../../ui/format.ts';
import { Card, Page } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Chips, Facts } from '../../ui/text.tsx';
import { Issuers } from './issuers.tsx';

function SignInPolicy(): ReactNode {
  const { id: tenantId } = useTenant();
  const readOnly = !useCan('owner');
  const providers = useAll('GET /auth/providers', {});
  const query = useApi('GET /tenants/{tenantId}/sign-in-policy', { tenantId });
  return (
    <Card title="Sign-in" description="What this tenant asks of its members, and of the agents that they connect.">
      <Loaded query={providers}>
        {(offered) => (
          <Loaded query={query}>
            {({ providerId, maxAgeSeconds }) => (
              <Form
                saved={[providerId, maxAgeSeconds]}
                submit="Save"
                readOnly={readOnly}
                onSubmit={(values) => {
                  const hours = values.number('hours');
                  const body = {
                    providerId: values.optional('providerId') ?? null,
                    maxAgeSeconds: hours === undefined ? null : Math.round(hours * 3600),
                  };
                  return call('PUT /tenants/{tenantId}/sign-in-policy', { tenantId, body });
                }}
              >
                <Select
                  name="providerId"
                  label="Require single sign-on"
                  optional
                  defaultValue={providerId ?? ''}
                  options={[['', 'Not required'], ...offered.map(({ id, name }) => [id, name] as const)]}
                  hint={offered.length === 0 && 'The operator has not added an identity provider yet.'}
                />
                <Input
                  name="hours"
                  label="Ask for a new sign-in after, in hours"
                  type="number"
                  step="any"
                  optional
                  defaultValue={maxAgeSeconds ? maxAgeSeconds / 3600 : undefined}
                />
              </Form>
            )}
          </Loaded>
        )}
      </Loaded>
    </Card>
  );
}

function Quotas(): ReactNode {
  const { id: tenantId, maxServers, rateLimit, egressOpenings } = useTenant();
  const edit = useMe().operator && (
    <Link className="button" href={`/operator/tenants/${tenantId}`}>
      Change
    </Link>
  );
  return (
    <Card title="Quotas" description="The operator sets these." actions={edit}>
      <Loaded query={useApi('GET /tenants/{tenantId}/limits', { tenantId })}>
        {({ limits }) => (
          <Facts
            facts={{
              Servers: maxServers ?? 'No limit',
              Rate: rateLimit ? formatRate(rateLimit) : 'No limit',
              Calls: limits.map(describeLimit).join(', ') || 'No limit',
              'Private ranges': <Chips values={egressOpenings?.map(({ cidr }) => cidr)} none="None of its own" />,
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function TenantSettings(): ReactNode {
  return (
    <Page
      title="Settings"
      description={
        <>
          This tenant's id is <code>{useTenant().id}</code>
        </>
      }
    >
      <SignInPolicy />
      <Retention title="Audit retention" door={tenantDoor(useTenant().id)} readOnly={!useCan('owner')} />
      <Quotas />
      <Issuers />
    </Page>
  );
}
