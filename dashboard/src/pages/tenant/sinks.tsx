import type { ReactNode } from 'react';
import { AddSink, type SinkDoor } from '../../parts/sinks/forms.tsx';
import { SinkList } from '../../parts/sinks/list.tsx';
import { useCan, useTenant } from '../../shell/scope.ts';
import { Opener } from '../../ui/dialog.tsx';
import { Page } from '../../ui/layout.tsx';

export function TenantSinks(): ReactNode {
  const door: SinkDoor = { base: '/tenants/{tenantId}/sinks', ids: { tenantId: useTenant().id } };
  const canManage = useCan('admin');
  return (
    <Page
      title="Sinks"
      description="Each gets the audit log in order, at least once. One that is down catches up later."
      actions={
        canManage && (
          <Opener look="primary" dialog={<AddSink door={door} />}>
            Add sink
          </Opener>
        )
      }
    >
      <SinkList door={door} canManage={canManage} />
    </Page>
  );
}
