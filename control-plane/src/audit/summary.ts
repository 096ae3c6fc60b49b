// What the index and the usage roll-ups read of an event. The sealer may share a thread with the gateway, and parsing
// every event would slow it. So a call's event puts what it shares with others before its `callId`, and that part is
// parsed once for all the events that have it.

/** Events come only from `formatEvent`, and those that have these fields give them these types. */
export interface Facts {
  type: string;
  serverId?: string;
  tool?: string;
  /** Of a call to a virtual server: the servers that it went on to, and the tool's name on each. */
  members?: { serverId: string; tool: string }[];
  verb?: string;
  principal?: { kind: string; id?: string; name?: string };
  tokenId?: string;
  connectionId?: string;
  address?: string;
  outcome?: string;
  refused?: true;
  /** Of refusals that were folded: how many, and how many of them for each server. */
  count?: number;
  servers?: Record<string, number>;
}

export interface Summary {
  /** One object for all the events that are alike. */
  facts: Facts;
  callId: string | undefined;
  /** Only a call that has ended has one. */
  durationMs: number | undefined;
}

const FIELDS_AT = '{"id":"","time":"",'.length + 36 + 24;
const CALL_TYPE = /"type":"(?:tool\.call|tool\.started|prompt\.get|resource\.read|completion\.complete)"/y;
const CALL_ID = ',"callId":"';
const DURATION = '","durationMs":';

function findCallId(event: string): number {
  CALL_TYPE.lastIndex = FIELDS_AT;
  return CALL_TYPE.test(event) ? event.indexOf(CALL_ID, FIELDS_AT) : -1;
}

export function summarise(events: string[]): Summary[] {
  const known = new Map<string, Facts>();
  return events.map((event) => {
    const cut = findCallId(event);
    if (cut < 0) {
      const facts: Facts & { callId?: string } = JSON.parse(event);
      return { facts, callId: facts.callId, durationMs: undefined };
    }
    const shared = event.slice(FIELDS_AT, cut);
    let facts = known.get(shared);
    if (!facts) known.set(shared, (facts = parseShared(shared)));
    const idEnd = event.indexOf('"', cut + CALL_ID.length);
    const durationAt = idEnd + DURATION.length;
    return {
      facts,
      callId: event.slice(cut + CALL_ID.length, idEnd),
      durationMs: event.startsWith(DURATION, idEnd)
        ? Number.parseFloat(event.slice(durationAt, durationAt + 12))
        : undefined,
    };
  });
}

function parseShared(shared: string): Facts {
  return JSON.parse(`{${shared}}`);
}
