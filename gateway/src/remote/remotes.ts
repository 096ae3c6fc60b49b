// Step 6 of the call path for a remote server. Like the sandbox, it gives JSON that is capped in size and otherwise
// unchecked, and it never starts a call twice: a client's answers go to the request that asked for them, or nowhere.
import { randomUUID } from 'node:crypto';
import type { Backends, Keyring } from '@fusegate/platform';
import { REFRESH_JOB, Shares, type Owner } from '@fusegate/platform/remote';
import type { CallListener } from '@fusegate/sandbox';
import { Fault, isRecord, type Call, type Principal } from '@fusegate/sdk/contracts';
import { INPUT_WAIT_MS } from '../protocol/request-state.ts';
import { createHandover } from './handover.ts';
import { LiveCall, type Leg } from './live-call.ts';
import type { RemoteTarget } from './release.ts';
import { createSessions, type SessionDeps } from './sessions.ts';

/**
 * Open on one node, whether they run or wait for input. A principal's are counted for each server, so that an upstream
 * which hangs takes no place from another.
 */
const MAX_CALLS = { principal: 256, server: 512, tenant: 4096 };
const REFRESH_EVERY_MS = 5000;
/** A `requestState` begins with one of these, so that an upstream's cannot pass for one of ours. */
const [HELD, UPSTREAMS] = ['held:', 'upstream:'];

export interface Remotes {
  /** Rejects with a Fault. */
  run(target: RemoteTarget, call: Call, timeoutMs: number, listener: CallListener): Promise<string>;
  close(): void;
}

type RemotesDeps = Pick<Backends, 'handover' | 'jobs'> & SessionDeps & { keyring: Keyring };

function toJson(answer: object): string {
  try {
    return JSON.stringify(answer);
  } catch {
    throw new Fault('result_too_deep', "The call ran, but the remote server's result nests too deeply.");
  }
}

/** From a 2026-07-28 upstream, whose URL requests lack the id that a 2025 client needs. */
function passQuestions(answer: Record<string, unknown>): object {
  const { requestState: state, inputRequests } = answer;
  for (const request of isRecord(inputRequests) ? Object.values(inputRequests) : []) {
    if (isRecord(request) && isRecord(request.params) && request.params.mode === 'url')
      request.params.elicitationId ??= randomUUID();
  }
  return { ...answer, requestState: typeof state === 'string' ? UPSTREAMS + state : undefined };
}

export function createRemotes(deps: RemotesDeps): Remotes {
  const handover = createHandover(deps);
  const open = new Shares();
  /** The servers whose refresh was lately asked for, and whether they have changed again since. */
  const changed = new Map<string, boolean>();

  function askForRefresh(serverId: string): void {
    if (changed.has(serverId)) return void changed.set(serverId, true);
    changed.set(serverId, false);
    // One that is lost is made up for by the next scheduled check.
    deps.jobs.add(REFRESH_JOB, serverId).catch(() => {});
    setTimeout(() => {
      const hasChangedAgain = changed.get(serverId);
      changed.delete(serverId);
      if (hasChangedAgain) askForRefresh(serverId);
    }, REFRESH_EVERY_MS).unref();
  }

  const sessions = createSessions(deps, askForRefresh);

  /** Gives the function that frees the place. */
  function takePlace(serverId: string, { tenantId, id }: Principal): () => void {
    const owners: Owner[] = [
      [`${serverId} ${id}`, MAX_CALLS.principal],
      [serverId, MAX_CALLS.server],
      [tenantId, MAX_CALLS.tenant],
    ];
    if (open.take(owners, 1)) return () => open.giveBack(owners, 1);
    const message = 'Too many calls to remote servers are open. Nothing ran; try again in a moment.';
    throw new Fault('too_many_calls', message, { retryAfterMs: 1000 });
  }

  /** A call keeps its place while it is held, even once it has a result, since that takes memory too. */
  async function runLeg(live: LiveCall, leg: Leg, free: () => void): Promise<string> {
    const end = await live.runLeg(leg);
    if ('inputRequests' in end)
      return toJson({ resultType: 'input_required', ...end, requestState: HELD + hold(live, leg, free) });
    free();
    if ('fault' in end) throw end.fault;
    return toJson(end.answer.resultType === 'input_required' ? passQuestions(end.answer) : end.answer);
  }

  /** The id reaches the client only encrypted, and bound to its principal and call. */
  function hold(live: LiveCall, { signal }: Leg, free: () => void): string {
    const id = randomUUID();
    const stopWaiting = (): void => (clearTimeout(timer), withdraw(), signal?.removeEventListener('abort', giveUp));
    const giveUp = (): void => (stopWaiting(), live.cancel(), free());
    const withdraw = handover.offer(id, (leg) => (stopWaiting(), runLeg(live, leg, free)));
    const timer = setTimeout(giveUp, INPUT_WAIT_MS).unref();
    signal?.addEventListener('abort', giveUp);
    return id;
  }

  return {
    async run(target, call, timeoutMs, listener) {
      const { requestState: state, inputResponses } = call;
      const leg = { ...listener, timeoutMs };
      if (state?.startsWith(HELD)) return await handover.resume(state.slice(HELD.length), { ...leg, inputResponses });

      if (listener.signal?.aborted) throw new Fault('cancelled', 'The call was cancelled before it started.');
      const free = takePlace(target.serverId, call.principal);
      const requestState = state?.slice(UPSTREAMS.length);
      const live = new LiveCall({ target, call, requestState, openSession: () => sessions.sessionFor(target, call) });
      return await runLeg(live, leg, () => (free(), live.finish()));
    },
    close: () => sessions.close(),
  };
}
