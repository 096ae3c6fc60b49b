// A client that calls again with its answers may land on any node, and only one holds the upstream's open request. That
// one runs the next leg and sends back what comes of it. Results are not yet masked here, so they travel encrypted.
import { randomUUID } from 'node:crypto';
import type { Keyring, Topic } from '@fusegate/platform';
import { Fault, type FaultCode } from '@fusegate/sdk/contracts';
import type { Leg } from './live-call.ts';

/** For the holder to say that it has the call. */
const CLAIM_MS = 3000;

type Message =
  | { kind: 'resume'; legId: string; timeoutMs: number; inputResponses: Leg['inputResponses'] }
  | { kind: 'claimed' | 'cancel' }
  | { kind: 'notice' | 'done'; json: string }
  | { kind: 'failed'; code: FaultCode; message: string };

/** Resolves with a result's JSON, or rejects with a Fault. */
type RunLeg = (leg: Leg) => Promise<string>;

export interface Handover {
  /** Lets one leg be run under this id, from any node. Gives the function that withdraws the offer. */
  offer(id: string, runLeg: RunLeg): () => void;
  resume(id: string, leg: Leg): Promise<string>;
}

export function createHandover({ keyring, handover: topic }: { keyring: Keyring; handover: Topic }): Handover {
  const offers = new Map<string, RunLeg>();
  const mailboxes = new Map<string, (message: Message) => void>();
  const placeOf = (to: string): Parameters<Keyring['encrypt']>[0] => ({
    tenantId: '',
    serverId: '',
    name: `leg ${to}`,
  });

  function post(to: string, message: Message): void {
    const sealed = Buffer.from(keyring.encrypt(placeOf(to), JSON.stringify(message)));
    void topic.announce(`${to} ${sealed.toString('base64')}`);
  }

  function take(id: string): RunLeg | undefined {
    const runLeg = offers.get(id);
    offers.delete(id);
    return runLeg;
  }

  async function runFor({ legId, ...leg }: Extract<Message, { kind: 'resume' }>, runLeg: RunLeg): Promise<void> {
    const cancelling = new AbortController();
    const onNotice = (json: string): void => post(legId, { kind: 'notice', json });
    mailboxes.set(`${legId}/holder`, () => cancelling.abort());
    post(legId, { kind: 'claimed' });
    try {
      post(legId, { kind: 'done', json: await runLeg({ ...leg, signal: cancelling.signal, onNotice }) });
    } catch (error) {
      const { code, message } = error instanceof Fault ? error : new Fault('internal', 'The call failed.');
      post(legId, { kind: 'failed', code, message });
    } finally {
      mailboxes.delete(`${legId}/holder`);
    }
  }

  topic.listen((text) => {
    const to = text.slice(0, text.indexOf(' '));
    if (!offers.has(to) && !mailboxes.has(to)) return;
    const message: Message = JSON.parse(keyring.decrypt(placeOf(to), Buffer.from(text.slice(to.length + 1), 'base64')));
    if (message.kind !== 'resume') return mailboxes.get(to)?.(message);
    const runLeg = take(to);
    if (runLeg) void runFor(message, runLeg);
  });

  async function resumeElsewhere(id: string, leg: Leg): Promise<string> {
    const { timeoutMs, inputResponses, signal } = leg;
    const legId = randomUUID();
    const { promise, resolve, reject } = Promise.withResolvers<string>();
    const lost = (): void => {
      const message = 'This call no longer waits for input. It may have had its effect, so check before you repeat it.';
      reject(new Fault('outcome_unknown', message));
    };
    const cancel = (): void => post(`${legId}/holder`, { kind: 'cancel' });
    let timer = setTimeout(lost, CLAIM_MS);
    mailboxes.set(legId, (message) => {
      if (message.kind === 'notice') leg.onNotice?.(message.json);
      else if (message.kind === 'done') resolve(message.json);
      else if (message.kind === 'failed') reject(new Fault(message.code, message.message));
      else {
        clearTimeout(timer);
        timer = setTimeout(lost, timeoutMs + CLAIM_MS);
        if (signal?.aborted) cancel();
        signal?.addEventListener('abort', cancel);
      }
    });
    post(id, { kind: 'resume', legId, timeoutMs, inputResponses });
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
      mailboxes.delete(legId);
    }
  }

  return {
    offer(id, runLeg) {
      offers.set(id, runLeg);
      return () => void offers.delete(id);
    },
    resume: (id, leg) => take(id)?.(leg) ?? resumeElsewhere(id, leg),
  };
}
