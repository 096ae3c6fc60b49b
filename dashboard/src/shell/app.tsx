import { useEffect, useRef, type ReactNode } from 'react';
import { Redirect, Route, Switch, useLocation, useRoute } from 'wouter';
import { ApiError } from '../api/client.ts';
import { useAll, useApi } from '../api/queries.ts';
import { ACCOUNT_PAGES, OPERATOR_PAGES } from '../pages/index.ts';
import { Code } from '../ui/code.tsx';
import { Dialogs } from '../ui/dialog.tsx';
import { Page } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Toasts } from '../ui/toast.tsx';
import { Boundary } from './boundary.tsx';
import { TenantFrame } from './frames.tsx';
import { NotFound, PageRoutes } from './page-list.tsx';
import { MeContext, useMe } from './scope.ts';
import { Sidebar } from './sidebar.tsx';
import { signInUrl, tenantPath } from './urls.ts';

const LAST_TENANT = 'fusegate.tenant';

/** An agent gives the link to its user, who may have no part in the tenant's dashboard. */
function ForAnApprover(): ReactNode {
  return (
    <Page
      title="This link is for an approver"
      description="Send it to one of the tenant's admins. Once they have approved the call, tell your agent to go on."
    >
      <Code label="link">{window.location.href}</Code>
    </Page>
  );
}

function Shell(): ReactNode {
  const me = useMe();
  const [location] = useLocation();
  const main = useRef<HTMLElement>(null);
  const everyTenant = useAll('GET /tenants', {}, { enabled: me.operator });
  const tenants: [string, string][] = me.operator
    ? (everyTenant.data ?? []).map(({ id, name }) => [id, name])
    : me.memberships.filter(({ role }) => role !== 'user').map(({ tenantId, tenantName }) => [tenantId, tenantName]);

  const inUrl = useRoute<{ tenantId: string }>('/tenants/:tenantId/*?')[1]?.tenantId;
  const wanted = inUrl ?? localStorage.getItem(LAST_TENANT);
  const tenantId = (tenants.find(([id]) => id === wanted) ?? tenants[0])?.[0];
  useEffect(() => {
    if (inUrl) localStorage.setItem(LAST_TENANT, inUrl);
  }, [inUrl]);
  useEffect(() => {
    scrollTo(0, 0);
  }, [location]);

  const home = (
    <Redirect replace to={tenantId ? tenantPath(tenantId) : me.operator ? '/operator' : '/account/agents'} />
  );
  return (
    <div className="shell">
      <button type="button" className="button skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Sidebar tenants={tenants} tenantId={tenantId} />
      <main ref={main} tabIndex={-1}>
        <Boundary location={location}>
          <Switch>
            <Route path="/">{me.operator ? <Loaded query={everyTenant}>{() => home}</Loaded> : home}</Route>
            {!me.operator && inUrl !== tenantId && (
              <Route path="/tenants/:tenantId/call-approvals/:callApprovalId" component={ForAnApprover} />
            )}
            <Route path="/tenants/:tenantId/*?">{inUrl && <TenantFrame key={inUrl} tenantId={inUrl} />}</Route>
            {me.operator && (
              <Route path="/operator/*?">
                <PageRoutes base="/operator" pages={OPERATOR_PAGES} owner="Operator" />
              </Route>
            )}
            <Route path="/account/*?">
              <PageRoutes base="/account" pages={ACCOUNT_PAGES} owner={me.name} />
            </Route>
            <Route component={NotFound} />
          </Switch>
          <Dialogs />
        </Boundary>
        <Toasts />
      </main>
    </div>
  );
}

export function App(): ReactNode {
  const query = useApi('GET /me', {});
  const isSignedOut = query.error instanceof ApiError && query.error.status === 401;
  useEffect(() => {
    if (isSignedOut) location.replace(signInUrl());
  }, [isSignedOut]);
  if (isSignedOut) return null;
  if (!query.data) {
    return (
      <main>
        <Loaded query={query}>{() => null}</Loaded>
      </main>
    );
  }
  return (
    <MeContext value={query.data}>
      <Shell />
    </MeContext>
  );
}
