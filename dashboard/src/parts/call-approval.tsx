import type { ReactNode } from 'react';
import type { Item } from '../api/client.ts';
import { formatCode } from '../ui/format.ts';
import { Named, Status, type Tone } from '../ui/text.tsx';
import { toPieces } from './exact-text.ts';

export type CallApproval = Item<'GET /tenants/{tenantId}/call-approvals'>;

const TONES: Record<CallApproval['status'], Tone> = {
  waiting: 'warning',
  approved: 'accent',
  used: 'good',
  denied: 'danger',
  expired: 'neutral',
};
const CALLER_KINDS = { token: 'Agent token', person: 'Person', jwt: 'JWT' };

/** Text that an agent chose: in the order in which it is stored, and with nothing in it hidden. */
export function Exact({ text, isAsciiOnly }: { text: string; isAsciiOnly?: boolean }): ReactNode {
  return (
    <bdo dir="ltr">
      {toPieces(text, isAsciiOnly).map((piece, index) => {
        if (piece.kind === 'escaped') return <mark key={index}>{piece.text}</mark>;
        return piece.kind === 'rightToLeft' ? <bdi key={index}>{piece.text}</bdi> : piece.text;
      })}
    </bdo>
  );
}

export function CallApprovalStatus({ status }: Pick<CallApproval, 'status'>): ReactNode {
  return <Status tone={TONES[status]}>{formatCode(status)}</Status>;
}

export function Caller({ caller: { kind, name, email } }: Pick<CallApproval, 'caller'>): ReactNode {
  return (
    <Named name={<Exact text={name} />}>
      <Exact text={email ? `${CALLER_KINDS[kind]}, ${email}` : CALLER_KINDS[kind]} />
    </Named>
  );
}
