import { useEffect, useRef, type ReactNode } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { useApi } from '../api/queries.ts';
import { SERVER_TABS, TENANT_PAGES } from '../pages/index.ts';
import { Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Badge } from '../ui/text.tsx';
import { NotFound, PageLinks, PageRoutes } from './page-list.tsx';
import { ServerContext, TenantContext, useTenant, type Server } from './scope.ts';
import { tenantPath } from './urls.ts';

function ServerTabs({ server }: { server: Server }): ReactNode {
  const base = tenantPath(server.tenantId, `servers/${server.id}`);
  const pages = SERVER_TABS.filter(({ kinds }) => kinds?.includes(server.kind) ?? true);
  const [location] = useLocation();
  const tabs = useRef<HTMLElement>(null);
  useEffect(() => {
    tabs.current?.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'center' });
  }, [location]);
  return (
    <ServerContext value={server}>
      <div className="server-head">
        <div className="row">
          <Link href={tenantPath(server.tenantId)}>Servers</Link>
          <span aria-hidden>/</span>
          <h1>{server.name}</h1>
          {!server.enabled && <Badge tone="danger">Disabled</Badge>}
        </div>
        <nav ref={tabs} className="tabs" aria-label="Server">
          <PageLinks base={base} pages={pages} />
        </nav>
      </div>
      <PageRoutes base={base} pages={pages} owner={server.name} />
    </ServerContext>
  );
}

function ServerFrame({ serverId }: { serverId: string }): ReactNode {
  const tenant = useTenant();
  // A deployment arrives from a terminal, and should show without a reload.
  const query = useApi('GET /servers/{serverId}', { serverId }, { refetchInterval: 5000 });
  return (
    <Loaded query={query}>
      {(server) => (server.tenantId === tenant.id ? <ServerTabs server={server} /> : <NotFound />)}
    </Loaded>
  );
}

export function TenantFrame({ tenantId }: { tenantId: string }): ReactNode {
  return (
    <Loaded query={useApi('GET /tenants/{tenantId}', { tenantId })}>
      {(tenant) => (
        <TenantContext value={tenant}>
          {tenant.suspended && (
            <Notice tone="warning">
              This tenant is suspended: its servers refuse every call until the operator lifts the suspension.
            </Notice>
          )}
          <Switch>
            <Route<{ serverId: string }> path={tenantPath(tenant.id, 'servers/:serverId/*?')}>
              {({ serverId }) => <ServerFrame key={serverId} serverId={serverId} />}
            </Route>
            <Route>
              <PageRoutes base={`/tenants/${tenant.id}`} pages={TENANT_PAGES} owner={tenant.name} />
            </Route>
          </Switch>
        </TenantContext>
      )}
    </Loaded>
  );
}
