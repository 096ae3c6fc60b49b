import { LogOut, Menu } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { call } from '../api/client.ts';
import { useApi } from '../api/queries.ts';
import { ACCOUNT_PAGES, OPERATOR_PAGES, TENANT_PAGES } from '../pages/index.ts';
import { Options } from '../ui/fields.tsx';
import { Named } from '../ui/text.tsx';
import { toast } from '../ui/toast.tsx';
import { PageLinks } from './page-list.tsx';
import { useMe } from './scope.ts';
import { PUBLIC_URL, tenantPath } from './urls.ts';

function signOut(): void {
  call('DELETE /me/session', {}).then(
    () => location.assign(`${PUBLIC_URL}/api/v1/auth/sign-in`),
    (error: Error) => toast(`You are not signed out. ${error.message}`),
  );
}

function TenantLinks({ tenantId }: { tenantId: string }): ReactNode {
  const input = { tenantId, show: 'waiting', limit: 1 } as const;
  const { data } = useApi('GET /tenants/{tenantId}/call-approvals', input, { refetchInterval: 5000 });
  return <PageLinks base={`/tenants/${tenantId}`} pages={TENANT_PAGES} waiting={{ 'call-approvals': data?.waiting }} />;
}

interface SidebarProps {
  tenants: [id: string, name: string][];
  tenantId: string | undefined;
}

export function Sidebar({ tenants, tenantId }: SidebarProps): ReactNode {
  const me = useMe();
  const [location, navigate] = useLocation();
  // On a narrow window the menu folds away, and going to another page closes it.
  const [openAt, setOpenAt] = useState<string>();
  const isOpen = openAt === location;
  return (
    <header className="sidebar">
      <div className="row spread">
        <Link href="/" className="brand">
          Fusegate
        </Link>
        <button
          type="button"
          className="button icon menu"
          aria-label="Menu"
          aria-expanded={isOpen}
          onClick={() => setOpenAt(isOpen ? undefined : location)}
        >
          <Menu />
        </button>
      </div>
      <nav aria-label="Main" data-open={isOpen}>
        {tenantId && (
          <div>
            <select aria-label="Tenant" value={tenantId} onChange={({ target }) => navigate(tenantPath(target.value))}>
              <Options options={tenants} />
            </select>
            <TenantLinks tenantId={tenantId} />
          </div>
        )}
        {me.operator && (
          <div>
            <small>Operator</small>
            <PageLinks base="/operator" pages={OPERATOR_PAGES} />
          </div>
        )}
        <div>
          <small>You</small>
          <PageLinks base="/account" pages={ACCOUNT_PAGES} />
        </div>
        <div className="person">
          <Named name={me.name}>{me.email}</Named>
          <button type="button" className="button icon" aria-label="Sign out" title="Sign out" onClick={signOut}>
            <LogOut />
          </button>
        </div>
      </nav>
    </header>
  );
}
