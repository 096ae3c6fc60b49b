import type { Egress, EgressPolicy } from '@fusegate/platform/egress';

/** An event or a checkpoint, ready to send. */
export interface Entry {
  id: string;
  /** ISO 8601, in UTC. */
  time: string;
  /** Letters, digits, `_` and `.` only. */
  type: string;
  /** One JSON object on one line, in the sink's format. */
  json: string;
}

export interface Failure {
  message: string;
  /** `content`: the request was refused for something in it. `gone`: the receiver wants no more. */
  cause?: 'content' | 'gone';
  retryAfterMs?: number;
}

/** What became of one batch. */
export interface Receipt {
  /** So many entries from its start need not be sent again. Unless there is a `failure`, at least one. */
  settled: number;
  /** Those among them that were refused for good. */
  refused?: { index: number; reason: string }[];
  /** So many of them were refused for good, and the sink does not say which. */
  dropped?: { count: number; reason: string };
  failure?: Failure;
}

export interface Destination {
  egress: Egress;
  policy: EgressPolicy;
  url: string;
  token: string | undefined;
  now: () => number;
  signal: AbortSignal;
}

/** The way to one sink for a short while. What goes wrong on the network is answered, never thrown. */
export interface Channel {
  /** `bytes` counts the entries' JSON, and leaves room under the vendor's limit for what is put around it. */
  limits: { entries: number; bytes: number };
  send(entries: Entry[]): Promise<Receipt>;
  /** For a protocol without answers, where nothing counts as delivered until this has passed. Always called last. */
  confirm?(): Promise<Failure | undefined>;
}

export function settleAll(entries: Entry[], failure: Failure | undefined): Receipt {
  return { settled: failure ? 0 : entries.length, failure };
}
