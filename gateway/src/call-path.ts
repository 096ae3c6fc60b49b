// The one way to a connector's code. It guarantees that a call which ran was authorised and admitted, and that no
// result leaves before its event is in the audit stream. Its caller has taken steps 1 and 2: authenticate and parse.
import {
  formatEvent,
  toFault,
  unavailable,
  type Admission,
  type Keyring,
  type Log,
  type RecordEvent,
} from '@fusegate/platform';
import type { CallListener, Sandbox } from '@fusegate/sandbox';
import { Fault, type Call, type CallNotice } from '@fusegate/sdk/contracts';
import type { Accounts } from './accounts/accounts.ts';
import { actFor } from './accounts/act-for.ts';
import { claimApproval, type CallApprovalDeps } from './approvals/check.ts';
import { termsOf } from './approvals/terms.ts';
import { CallRecord, type CallFacts } from './call-record.ts';
import type { Release } from './directory/release.ts';
import type { Identity } from './identity.ts';
import type { Breaker } from './policy/breaker.ts';
import { clear, type KeyedGate } from './policy/clearance.ts';
import { screenInput } from './policy/dlp/input.ts';
import { guardNotice, guardResult } from './policy/guard.ts';
import { explainRefusal } from './policy/limits.ts';
import type { Attempt, RepeatGuard } from './policy/repeats.ts';
import type { RefusalLog } from './refusals.ts';
import type { Remotes } from './remote/remotes.ts';
import { resolve, type Order } from './resolve.ts';
import { notReadOnly } from './search/call-through.ts';
import type { RunningCalls } from './streams/running-calls.ts';
import type { Telemetry } from './telemetry/telemetry.ts';
import { isServersFailure, notAvailable, outcomeOf, runFailure, type Verdict } from './verdict.ts';
import type { Route } from './virtual/route.ts';

export interface CallPathDeps extends Admission, CallApprovalDeps {
  sandbox: Sandbox;
  remotes: Remotes;
  accounts: Accounts;
  identity: Identity;
  breaker: Breaker;
  repeats: RepeatGuard;
  record: RecordEvent;
  refusals: RefusalLog;
  runningCalls: RunningCalls;
  keyring: Keyring;
  telemetry: Telemetry;
  log: Log;
}

/** What a client can take part in, and its answers so far. */
export type ClientSide = Pick<Call, 'capabilities' | 'wantsProgress' | 'logLevel' | 'inputResponses' | 'requestState'>;

export interface CallRequest extends CallFacts {
  client: ClientSide;
  /** The client took it for a call that changes nothing, and may not have asked its user. */
  mayOnlyRead?: boolean;
  signal?: AbortSignal;
  onNotice?: (notice: CallNotice) => void;
}

/** A call that policy has let through as far as its limits. */
interface Cleared {
  route: Route;
  /** Of the route's last server. */
  release: Release;
  order: Order & ClientSide;
  gate: KeyedGate;
  attempt: Attempt;
}

export async function runCall(deps: CallPathDeps, request: CallRequest): Promise<Verdict> {
  const { tenantId } = request.server;
  const record = new CallRecord(deps.keyring, request);
  const end = deps.telemetry.beginCall(request);
  const refuse = async (fault: Fault, outcome: string = fault.code): Promise<Verdict> => {
    await deps.refusals.record(record.finished(outcome));
    return end({ fault }, outcome);
  };

  // 3. Resolve. 4. Authorise.
  const authorised = authorise(deps, request, record);
  if ('fault' in authorised) return refuse(authorised.fault, authorised.outcome);

  // A server with a provider runs the call with its person's own account.
  const { provider } = authorised.route.runner;
  const cleared = provider
    ? await actFor(deps, authorised, { provider, principal: request.agent.principal })
    : authorised;
  if ('fault' in cleared) return refuse(cleared.fault);

  // A call that needs a person's approval goes on only with one.
  const terms = termsOf(cleared.route);
  const approval = terms && (await claimApproval(deps, request, { ...cleared, terms, record }));
  if (approval instanceof Fault) return refuse(approval);

  // 5. Admit. A call that can change something leaves its mark before it runs.
  const { gate, order, route, attempt } = cleared;
  let isAdmitted = false;
  let verdict: Verdict | undefined;
  try {
    // Only now, or a call that waits for an account or a person would take the one trial of an open breaker.
    const broken = route.runner.policy.circuitBreaker && deps.breaker.check(attempt.version);
    if (broken) return await refuse(broken);
    const refusal = await deps.admit(gate.key, gate);
    if (refusal) return await refuse(explainRefusal(refusal));
    isAdmitted = true;
    if (record.offer?.verb !== 'query') await deps.record(tenantId, formatEvent(record.started()));
    if (approval) await approval.spend();

    // 6. Run, once. 7. Guard.
    verdict = await runAndGuard(deps, request, { cleared, record });
  } catch (error) {
    return await refuse(unavailable('The gateway cannot record calls just now.', error));
  } finally {
    if (isAdmitted) deps.release(gate);
    if (approval) await approval.settle(verdict);
  }

  // 8. Record, then reply.
  const event = record.finished(outcomeOf(verdict));
  try {
    await deps.record(tenantId, formatEvent(event));
    return end(verdict, event.outcome, order);
  } catch (error) {
    deps.log.error({ err: error, ...event }, 'could not record a call');
    const message = 'The outcome of this call is unknown: it may have run. Check its effect before you repeat it.';
    return end({ fault: new Fault('outcome_unknown', message) }, 'outcome_unknown', order);
  }
}

function authorise(
  deps: CallPathDeps,
  { callId, agent, server, ask, client, mayOnlyRead }: CallRequest,
  record: CallRecord,
): Cleared | { fault: Fault; outcome?: string } {
  const principalId = agent.principal.id;
  const closed = server.whyClosed(principalId);
  if (closed) return { fault: new Fault('forbidden', closed), outcome: 'disabled' };
  try {
    const resolved = resolve(server, ask);
    if (!resolved) return { fault: notAvailable(ask), outcome: 'unknown_tool' };
    const { offer } = resolved;
    record.offer = offer;

    const clearance = clear(agent, server, offer);
    // To the caller, what it may not use does not exist.
    if (clearance.kind === 'forbidden') return { fault: notAvailable(ask), outcome: 'forbidden' };
    if (clearance.kind === 'closed') return { fault: new Fault('forbidden', clearance.reason), outcome: 'disabled' };
    if (mayOnlyRead && offer.verb !== 'query') return { fault: notReadOnly(offer), outcome: 'forbidden' };
    const { route } = clearance;
    const { release, policy } = route.runner;
    if (!release) return { fault: notAvailable(ask), outcome: 'unknown_tool' };
    const missing =
      ask.method === 'prompts/get' && offer.requiredArguments?.find((name) => !Object.hasOwn(ask.arguments, name));
    if (missing) return { fault: new Fault('bad_request', `This prompt needs the argument "${missing}".`) };

    const order = screenInput(route.runner, { ...resolved.order, ...client }, record, principalId);
    const { version } = release.target;
    const attempt = { version, principalId, name: route.last.offer.name, argumentsDigest: record.argumentsDigest };
    const fault = deps.repeats.check(attempt, policy.maxRepeatedFailures);
    if (fault) return { fault };
    return {
      route,
      release,
      order,
      attempt,
      gate: ask.method === 'completion/complete' ? clearance.completionGate : clearance.gate,
    };
  } catch (error) {
    return { fault: toFault(error, deps.log, callId) };
  }
}

/** Never rejects. */
async function runAndGuard(
  deps: CallPathDeps,
  { callId, agent, signal, onNotice }: CallRequest,
  { cleared: { route, release, order, attempt }, record: { findings } }: { cleared: Cleared; record: CallRecord },
): Promise<Verdict> {
  const { principal } = agent;
  const server = route.runner;
  let verdict: Verdict;
  try {
    const signed = deps.identity.headersFor(principal, route.last.server);
    const call: Call = { callId, principal, headers: signed instanceof Promise ? await signed : signed, ...order };
    const listener: CallListener = {
      signal,
      onNotice(text) {
        const notice = guardNotice(server, text, findings);
        if (notice) onNotice?.(notice);
      },
    };
    const json = await (release.upstream
      ? deps.remotes.run(release.upstream, call, server.timeoutMs, listener)
      : deps.sandbox.run(release.target, call, server.timeoutMs, listener));
    verdict = guardResult(server, order.method, json, findings);
  } catch (error) {
    const fault = deps.runningCalls.explain(toFault(error, deps.log, callId));
    verdict = runFailure(server, release.explain?.(fault) ?? fault, findings);
  }

  const outcome = outcomeOf(verdict);
  // An upstream that cannot be reached has run nothing, and is failing all the same.
  if (outcome === 'egress_failed' && 'fault' in verdict && !verdict.hasRun)
    deps.breaker.note(attempt.version, principal.id, true);
  else if (outcome !== 'cancelled' && !('fault' in verdict && !verdict.hasRun)) {
    deps.repeats.note(attempt, outcome !== 'ok' && outcome !== 'input_required');
    if (outcome === 'ok' || isServersFailure(verdict))
      deps.breaker.note(attempt.version, principal.id, outcome !== 'ok');
  }
  return verdict;
}
