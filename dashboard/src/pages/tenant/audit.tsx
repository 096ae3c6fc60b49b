import type { ReactNode } from 'react';
import { tenantDoor } from '../../parts/audit/door.ts';
import { AuditSearch, Export } from '../../parts/audit/search.tsx';
import { useServers } from '../../parts/lookups.ts';
import { useTenant } from '../../shell/scope.ts';
import { Page } from '../../ui/layout.tsx';

export function TenantAudit(): ReactNode {
  const { id } = useTenant();
  return (
    <Page
      title="Audit log"
      description="Every call and every change. Choose a value to see more like it."
      actions={<Export door={tenantDoor(id)} />}
    >
      <AuditSearch door={tenantDoor(id)} servers={useServers(id)} />
    </Page>
  );
}
