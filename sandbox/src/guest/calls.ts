import type { Call, Connector, ConnectorHost } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import { describeError } from '../protocol/describe-error.ts';
import { SLICE_MS } from '../protocol/guest.ts';
import { CALL_LIMIT_CODES, FROM_GUEST } from '../protocol/records.ts';
import { formatTexts } from '../protocol/results.ts';
import type { Channels } from './channel.ts';
import { runForCall } from './context.ts';
import type { Link } from './link.ts';
import type { Send } from './outbox.ts';

interface Calls {
  host: ConnectorHost;
  hasConnector(): boolean;
  setCaller(json: string): void;
  enqueue(id: number, text: string): void;
  /** Forgets a call that has not started. */
  drop(id: number): void;
  hasWaiting(): boolean;
  /** Starts waiting calls until there are none or the slice is used up. */
  runSlice(): Promise<void>;
}

interface CallsOptions {
  limits: Limits;
  link: Link;
  send: Send;
  channels: Channels;
}

const { parse, stringify } = JSON;
const { now } = Date;

/**
 * A call gets this many turns of the microtask queue to itself. Started all at once, a batch's calls would compute in
 * step, and their sum would count as one uninterrupted run.
 */
const TURNS_ALONE = 100;

/** A shorter result costs the gateway little to parse, and the gateway checks the depth of every one. */
const MIN_MEASURED_CHARS = 4096;

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return false;
  const children: unknown[] = Array.isArray(value) ? value : Object.values(value);
  return levels === 0 || children.some((child) => nestsDeeperThan(child, levels - 1));
}

function limitCodeOf(error: unknown): string {
  try {
    return CALL_LIMIT_CODES.find((code) => code === Object(error).code) ?? '';
  } catch {
    return '';
  }
}

export function createCalls({ limits, link, send, channels }: CallsOptions): Calls {
  let secrets: Map<string, string> | undefined;
  const waiting: { id: number; text: string; caller: string }[] = [];
  let caller = '';
  let connector: Connector | undefined;
  let lastAnsweredId = 0;

  function register(offered: Connector): void {
    if (connector) throw new Error('A bundle can register only one connector.');
    if (typeof offered?.handle !== 'function') throw new TypeError('A connector needs a handle function.');
    const manifest = link.reportsManifest() ? stringify(offered.manifest ?? null) : '';
    if (manifest.length > limits.maxResultBytes) {
      throw new RangeError(`The manifest is larger than ${limits.maxResultBytes} bytes.`);
    }
    connector = offered;
    send(FROM_GUEST.registered, 0, manifest);
  }

  function sendResult(id: number, result: unknown): void {
    let json: string | undefined;
    try {
      const texts = formatTexts(result, limits.maxResultBytes);
      if (texts) return send(FROM_GUEST.result, id, texts);
      json = stringify(result);
    } catch (error) {
      // V8 ran out of stack, or of room in a string.
      if (!(error instanceof RangeError)) return send(FROM_GUEST.resultInvalid, id, describeError(error));
      return send(error.message.includes('stack') ? FROM_GUEST.resultTooDeep : FROM_GUEST.resultTooLarge, id, '');
    }
    if (json === undefined) send(FROM_GUEST.resultInvalid, id, `it is of type ${typeof result}`);
    else if (json.length > limits.maxResultBytes) send(FROM_GUEST.resultTooLarge, id, '');
    else if (json.length > MIN_MEASURED_CHARS && nestsDeeperThan(result, limits.maxResultLevels)) {
      send(FROM_GUEST.resultTooDeep, id, '');
    } else send(FROM_GUEST.result, id, json);
  }

  async function answer(id: number, call: Call): Promise<void> {
    try {
      sendResult(id, await runForCall(id, () => connector?.handle(call, channels.open(id))));
    } catch (error) {
      send(FROM_GUEST.threw, id, `${limitCodeOf(error)}\n${describeError(error)}`);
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
      // Parsed for each call, so that what one does to its principal reaches no other.
      ({ principal: call.principal, headers: call.headers } = parse(next.caller));
      void answer(next.id, call);
      // oxlint-disable-next-line typescript/await-thenable -- the cheapest way to yield one turn
      for (let turn = 0; turn < TURNS_ALONE && lastAnsweredId !== next.id; turn++) await undefined;
    }
  }

  return {
    host: Object.freeze({
      register,
      secret: (name: string) => (secrets ??= new Map(Object.entries(link.secrets()))).get(name),
    }),
    hasConnector: () => connector !== undefined,
    setCaller: (json) => void (caller = json),
    enqueue: (id, text) => void waiting.push({ id, text, caller }),
    drop(id) {
      const place = waiting.findIndex((call) => call.id === id);
      if (place >= 0) waiting.splice(place, 1);
    },
    hasWaiting: () => waiting.length > 0,
    runSlice,
  };
}
