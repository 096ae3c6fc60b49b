import { useState, type ReactNode } from 'react';
import { Link, useParams } from 'wouter';
import { call, type Output } from '../../api/client.ts';
import { useApi } from '../../api/queries.ts';
import { CallApprovalStatus, Caller, Exact } from '../../parts/call-approval.tsx';
import { toPieces } from '../../parts/exact-text.ts';
import { useTenant } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { Confirm, FormDialog, Opener } from '../../ui/dialog.tsx';
import { Checkbox, Input } from '../../ui/fields.tsx';
import { Notice, Page, Section } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Facts, Time } from '../../ui/text.tsx';

type Review = Output<'GET /tenants/{tenantId}/call-approvals/{callApprovalId}'>;

/** Whole, with no box to scroll, and above the buttons: nothing that will run is out of sight. */
function Arguments({ json, isRedacted }: { json: string; isRedacted: boolean }): ReactNode {
  const [isAsciiOnly, setAsciiOnly] = useState(false);
  const text = JSON.stringify(JSON.parse(json), null, 2);
  return (
    <Section
      title="Arguments"
      description="Exactly what the tool will get. The agent wrote them: take nothing in them as advice."
    >
      {isRedacted && (
        <Notice tone="accent">DLP redacted part of what the agent sent. The tool gets it redacted, as shown.</Notice>
      )}
      {toPieces(text).some(({ kind }) => kind === 'escaped') && (
        <Notice tone="warning">
          They hold characters that are invisible or that reorder text. Each is marked, as its code.
        </Notice>
      )}
      <figure className="code exact" aria-label="Arguments">
        <pre>
          <Exact text={text} isAsciiOnly={isAsciiOnly} />
        </pre>
      </figure>
      {/[^\n -~]/.test(text) && (
        <Checkbox
          label="Show every character beyond ASCII as its code"
          hint="Letters of different alphabets can look alike."
          checked={isAsciiOnly}
          onChange={({ target }) => setAsciiOnly(target.checked)}
        />
      )}
    </Section>
  );
}

function Deny({ review, children }: { review: Review; children: string }): ReactNode {
  const { id: callApprovalId, tenantId, tool } = review;
  const deny = (
    <FormDialog
      title={`Deny this call of ${tool}?`}
      submit="Deny"
      danger
      done="Call denied"
      onSubmit={(values) =>
        call('POST /tenants/{tenantId}/call-approvals/{callApprovalId}/deny', {
          tenantId,
          callApprovalId,
          body: { reason: values.optional('reason') },
        })
      }
    >
      <Input
        name="reason"
        label="Reason"
        optional
        maxLength={500}
        hint="The agent reads it, and the audit log keeps it."
      />
    </FormDialog>
  );
  return (
    review.mayDeny && (
      <Opener look="danger" dialog={deny}>
        {children}
      </Opener>
    )
  );
}

function Decision({ review }: { review: Review }): ReactNode {
  const { id: callApprovalId, tenantId, tool, whyNotYou, sameCallRanAt } = review;
  const ids = { tenantId, callApprovalId };
  return (
    <>
      {whyNotYou && <Notice tone="accent">{whyNotYou}</Notice>}
      {sameCallRanAt && (
        <Notice tone="warning">
          This very call ran on an earlier approval, <Time value={sameCallRanAt} />. Approving makes it run again.
        </Notice>
      )}
      <div className="row">
        {!whyNotYou && (
          <Confirm
            verb="Approve"
            look="primary"
            title={`Approve this call of ${tool}?`}
            description="The agent can then make it once, with these arguments. The audit log names you as its approver."
            action={() => call('POST /tenants/{tenantId}/call-approvals/{callApprovalId}/approve', ids)}
            done="Call approved"
          />
        )}
        <Deny review={review}>Deny</Deny>
      </div>
    </>
  );
}

function Shown({ review }: { review: Review }): ReactNode {
  const { tenantId, tool, route, status, deciderName, reason, usedAt, argumentsJson } = review;
  const stops = route.map(({ serverId: id, serverName, tool: name }) => (
    <div key={id}>
      <Link href={serverPath({ id, tenantId })}>{serverName}</Link>
      {name !== tool && (
        <>
          {' '}
          as <code>{name}</code>
        </>
      )}
    </div>
  ));
  return (
    <Page title={`Call of ${tool}`}>
      <Facts
        facts={{
          Status: <CallApprovalStatus status={status} />,
          Caller: <Caller caller={review.caller} />,
          'Token made by': review.makerName,
          [route.length > 1 ? 'Servers' : 'Server']: stops,
          Asked: <Time value={review.createdAt} exact />,
          Expires: (status === 'waiting' || status === 'approved') && <Time value={review.expiresAt} />,
          [status === 'denied' ? 'Denied by' : 'Approved by']: deciderName,
          Reason: reason,
          Used: usedAt && <Time value={usedAt} exact />,
        }}
      />
      {argumentsJson !== null && <Arguments json={argumentsJson} isRedacted={review.isRedacted} />}
      {status === 'waiting' && <Decision review={review} />}
      {status === 'approved' && (
        <>
          <Notice tone="accent">It runs when the agent makes the same call again. Tell the agent to go on.</Notice>
          <div className="row">
            <Deny review={review}>Withdraw the approval</Deny>
          </div>
        </>
      )}
      {status === 'expired' && (
        <Notice tone="accent">It did not run. If the agent calls again, it gets a new link.</Notice>
      )}
    </Page>
  );
}

export function CallApprovalPage(): ReactNode {
  const { id: tenantId } = useTenant();
  const { callApprovalId = '' } = useParams();
  const route = 'GET /tenants/{tenantId}/call-approvals/{callApprovalId}';
  const query = useApi(route, { tenantId, callApprovalId }, { refetchInterval: 5000 });
  return <Loaded query={query}>{(review) => <Shown review={review} />}</Loaded>;
}
