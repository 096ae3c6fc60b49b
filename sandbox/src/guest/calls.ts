import type { Call, Connector, ConnectorHost } from '@fusegate/sdk/contracts';
import { describeError } from '../protocol/describe-error.ts';
import type { GuestConfig } from '../protocol/guest.ts';
import { FROM_GUEST } from '../protocol/records.ts';
import type { Channels } from './channel.ts';
import type { Send } from './outbox.ts';

interface Calls {
  host: ConnectorHost;
  enqueue(id: number, text: string): void;
  /** Forgets a call that has not started. */
  drop(id: number): void;
  hasWaiting(): boolean;
  /** Starts waiting calls until there are none or the slice is used up. */
  runSlice(): Promise<void>;
}

const { parse, stringify } = JSON;
const { now } = Date;

/** After this long the replies so far go out, and the CPU limit counts afresh. */
const SLICE_MS = 5;
/**
 * A call gets this many turns of the microtask queue to itself. Started all at once, a batch's calls would compute in
 * step, and their sum would count as one uninterrupted run.
 */
const TURNS_ALONE = 100;

export function createCalls({ secrets, limits, reportsManifest }: GuestConfig, send: Send, channels: Channels): Calls {
  const secretsByName = new Map(Object.entries(secrets));
  const waiting: { id: number; text: string }[] = [];
  let connector: Connector | undefined;
  let lastAnsweredId = 0;

  function register(offered: Connector): void {
    if (connector) throw new Error('A bundle can register only one connector.');
    if (typeof offered?.handle !== 'function') throw new TypeError('A connector needs a handle function.');
    const manifest = reportsManifest ? stringify(offered.manifest ?? null) : '';
    if (manifest.length > limits.maxResultBytes) {
      throw new RangeError(`The manifest is larger than ${limits.maxResultBytes} bytes.`);
    }
    connector = offered;
    send(FROM_GUEST.registered, 0, manifest);
  }

  function sendResult(id: number, result: unknown): void {
    let json: string | undefined;
    try {
      json = stringify(result);
    } catch (error) {
      return send(FROM_GUEST.resultInvalid, id, describeError(error));
    }
    if (json === undefined) send(FROM_GUEST.resultInvalid, id, `it is of type ${typeof result}`);
    else if (json.length > limits.maxResultBytes) send(FROM_GUEST.resultTooLarge, id, '');
    else send(FROM_GUEST.result, id, json);
  }

  async function answer(id: number, call: Call): Promise<void> {
    try {
      sendResult(id, await connector?.handle(call, channels.open(id)));
    } catch (error) {
      send(FROM_GUEST.threw, id, describeError(error));
    }
    channels.close(id);
    lastAnsweredId = id;
  }

  async function runSlice(): Promise<void> {
    const endsAt = now() + SLICE_MS;
    for (let next = waiting.shift(); next; next = now() < endsAt ? waiting.shift() : undefined) {
      const [deadline, call]: [number, Call] = parse(next.text);
      // Its caller has been told that time ran out, and would not expect the tool to start now.
      if (now() > deadline) continue;
      void answer(next.id, call);
      // oxlint-disable-next-line typescript/await-thenable -- the cheapest way to yield one turn
      for (let turn = 0; turn < TURNS_ALONE && lastAnsweredId !== next.id; turn++) await undefined;
    }
  }

  return {
    host: Object.freeze({ register, secret: (name: string) => secretsByName.get(name) }),
    enqueue: (id, text) => void waiting.push({ id, text }),
    drop(id) {
      const place = waiting.findIndex((call) => call.id === id);
      if (place >= 0) waiting.splice(place, 1);
    },
    hasWaiting: () => waiting.length > 0,
    runSlice,
  };
}
