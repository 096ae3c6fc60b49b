// Calls every server through every URL at a steady pace, whatever the answers, and keeps what each call was told.
import type { Answer } from '../e2e/http.ts';
import type { TestServer } from '../e2e/stack.ts';
import { laneOf } from './site.ts';
import { until } from './until.ts';

/** On each lane, which is one server through one URL. */
const CALL_EVERY_MS = 50;
const MAX_OPEN = 32;

/** `refused` is a promise that nothing ran. `lost` had no answer. `wrong` is any answer that no outage explains. */
export type Told = 'ok' | 'refused' | 'unknown' | 'lost' | 'wrong';

export interface Call {
  ref: string;
  server: TestServer;
  via: string;
  sentAtMs: number;
  /** The rest is set when it ends. */
  told?: Told;
  tookMs?: number;
  callId?: string | undefined;
  text?: string;
}

export interface Load {
  calls: Call[];
  /** Waits until a call that is sent from now on, on each of the lanes, ends so. Gives the milliseconds. */
  untilEach(what: string, holds: (call: Call) => boolean, lanes?: { via?: string }): Promise<number>;
  untilServed(lanes?: { via?: string }): Promise<number>;
  /** Resolves when every call has ended. */
  stop(): Promise<unknown>;
}

let lastNumber = 0;

function classify({ status, headers, body }: Answer, ref: string): Told {
  if (headers.has('retry-after')) return status === 503 ? 'refused' : 'wrong';
  const text = String(body?.result?.content?.[0]?.text);
  if (text.startsWith('outcome_unknown') || body?.error?.data?.code === 'outcome_unknown') return 'unknown';
  return status === 200 && text === ref ? 'ok' : 'wrong';
}

async function make(call: Call): Promise<void> {
  const { server, ref, via } = call;
  try {
    const answer = await server.rpc('tools/call', { name: 'work', arguments: { ref } }, { via });
    call.told = classify(answer, ref);
    call.callId = answer.headers.get('fusegate-call-id') ?? undefined;
    call.text = `HTTP ${answer.status} ${answer.text}`;
  } catch (error) {
    call.told = 'lost';
    call.text = String(error instanceof Error ? (error.cause ?? error) : error);
  }
  call.tookMs = performance.now() - call.sentAtMs;
}

export function startLoad(servers: TestServer[], urls: string[]): Load {
  const calls: Call[] = [];
  const lanes = servers.flatMap((server) => urls.map((via) => ({ server, via, open: 0 })));
  const ticks = setInterval(() => {
    for (const lane of lanes.filter(({ open }) => open < MAX_OPEN)) {
      const { server, via } = lane;
      const call = { ref: `${laneOf(server, via)}/${++lastNumber}`, server, via, sentAtMs: performance.now() };
      calls.push(call);
      lane.open++;
      void make(call).then(() => lane.open--);
    }
  }, CALL_EVERY_MS);

  const untilEach: Load['untilEach'] = (what, holds, only = {}) => {
    const from = calls.length;
    const watched = lanes.filter(({ via }) => via === (only.via ?? via));
    return until(what, () => {
      const fitting = calls.slice(from).filter(holds);
      return watched.every(({ server, via }) => fitting.some((call) => call.server === server && call.via === via));
    });
  };

  return {
    calls,
    untilEach,
    untilServed: (only) => untilEach('calls are served', ({ told }) => told === 'ok', only),
    stop() {
      clearInterval(ticks);
      return until('every call has ended', () => calls.every(({ told }) => told));
    },
  };
}
