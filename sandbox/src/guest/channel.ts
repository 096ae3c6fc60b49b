import type { CallChannel, CallNotice, HostServices } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import { createLogBudget } from '../protocol/log-budget.ts';
import { FROM_GUEST, MAX_TEXT_CHARS, TO_GUEST } from '../protocol/records.ts';
import type { Send } from './outbox.ts';

interface Refusal {
  code: string;
  message: string;
}

export interface Channels {
  open(callId: number): CallChannel;
  /** The call has been answered. */
  close(callId: number): void;
  /** Takes the host's cancellation of a call, or its answer to a request. */
  receive(kind: string, id: number, text: string): void;
}

const { parse, stringify } = JSON;

function toError({ code, message }: Refusal): Error {
  return Object.assign(new Error(message), { code });
}

export function createChannels({ maxRequestBytes, maxNoticesPerSecond }: Limits, send: Send): Channels {
  const running = new Map<number, Channel>();
  const unanswered = new Map<number, PromiseWithResolvers<string>>();
  const spendNotice = createLogBudget(maxNoticesPerSecond);
  let lastAskId = 0;

  async function ask(callId: number, service: string, request: unknown): Promise<unknown> {
    const json = stringify(request ?? null);
    if (json.length > maxRequestBytes) {
      const message = `The request was refused: it is larger than ${maxRequestBytes} bytes.`;
      throw toError({ code: 'request_limit_exceeded', message });
    }
    const answer = Promise.withResolvers<string>();
    unanswered.set(++lastAskId, answer);
    send(FROM_GUEST.ask, lastAskId, `${callId} ${service}\n${json}`);
    return parse(await answer.promise);
  }

  /** Every call gets one, so it holds nothing until it is used. */
  class Channel implements CallChannel {
    readonly #callId: number;
    #controller: AbortController | undefined;
    #reason: Error | undefined;

    constructor(callId: number) {
      this.#callId = callId;
    }

    static abort(channel: Channel, reason: Error): void {
      channel.#reason = reason;
      channel.#controller?.abort(reason);
    }

    get signal(): AbortSignal {
      this.#controller ??= new AbortController();
      if (this.#reason) this.#controller.abort(this.#reason);
      return this.#controller.signal;
    }

    notify(notice: CallNotice): void {
      if (spendNotice() < 0) return;
      const json = stringify(notice);
      if (json.length <= MAX_TEXT_CHARS) send(FROM_GUEST.notice, this.#callId, json);
    }

    ask<Name extends keyof HostServices>(service: Name, request: unknown): ReturnType<HostServices[Name]> {
      // The host answers each service with the JSON of its declared result.
      return ask(this.#callId, service, request) as ReturnType<HostServices[Name]>;
    }
  }

  function cancel(callId: number, refusal: Refusal): void {
    const channel = running.get(callId);
    running.delete(callId);
    const name = refusal.code === 'deadline_exceeded' ? 'TimeoutError' : 'AbortError';
    if (channel) Channel.abort(channel, Object.assign(toError(refusal), { name }));
  }

  return {
    open(callId) {
      const channel = new Channel(callId);
      running.set(callId, channel);
      return channel;
    },
    close: (callId) => void running.delete(callId),
    receive(kind, id, text) {
      if (kind === TO_GUEST.cancel) return cancel(id, parse(text));
      const answer = unanswered.get(id);
      unanswered.delete(id);
      if (kind === TO_GUEST.answer) answer?.resolve(text);
      else answer?.reject(toError(parse(text)));
    },
  };
}
