import type { ReactNode } from 'react';
import type { Item } from '../../api/client.ts';
import { Json } from '../../ui/code.tsx';
import { Dialog, Opener } from '../../ui/dialog.tsx';
import { formatCode } from '../../ui/format.ts';
import { Badge } from '../../ui/text.tsx';

export type AuditEvent = Item<'GET /tenants/{tenantId}/audit/events'>;

export function Outcome({ event: { outcome, refused } }: { event: AuditEvent }): ReactNode {
  if (!outcome) return null;
  return <Badge tone={outcome === 'ok' ? 'good' : refused ? 'warning' : 'danger'}>{formatCode(outcome)}</Badge>;
}

export function nameOfPrincipal({ principal }: AuditEvent): string | undefined {
  return principal && (principal.name ?? principal.id ?? formatCode(principal.kind));
}

export function ShowRecord({ event }: { event: AuditEvent }): ReactNode {
  const dialog = (
    <Dialog title={`Event ${event.seq}`} description="As it was sealed.">
      <Json label="event" value={event} />
    </Dialog>
  );
  return (
    <Opener look="plain" dialog={dialog}>
      Record
    </Opener>
  );
}
