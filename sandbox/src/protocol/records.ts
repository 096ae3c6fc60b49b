// What the host and a guest say to each other. A batch is one string of records, `<kind><id> <length> <text>`, which
// the worker relays unread. Text is never escaped, so a result is written once and read once.

export const TO_GUEST = {
  /** JSON: the `principal` and `headers` of the calls that follow. */
  caller: 'w',
  /** JSON: `[deadline in epoch milliseconds, the rest of a Call]`. */
  call: 'c',
  /** A {@link ResponseHead} with its body. */
  response: 'r',
  /** JSON: `{code, message}`. */
  requestFailed: 'f',
  /** Nobody waits for this call any more. JSON: `{code, message}`. */
  cancel: 'x',
  /** A service's answer, as JSON. */
  answer: 'a',
  /** JSON: `{code, message}`. */
  askFailed: 'e',
  /** From the worker itself: what one of its services has finished. */
  served: 's',
} as const;

export const FROM_GUEST = {
  /** The manifest's JSON during an inspection, otherwise empty. */
  registered: 'm',
  /** In one of the forms of results.ts. */
  result: 'r',
  resultTooLarge: 'l',
  resultTooDeep: 'd',
  resultInvalid: 'i',
  /** The call's handler threw: one of {@link CALL_LIMIT_CODES} or nothing, a line break, the error's description. */
  threw: 't',
  /** The log lines, errors and requests that follow belong to the call with this id, or with 0 to none. */
  speakingFor: 'c',
  /** An error outside any call, such as in a timer. */
  uncaught: 'u',
  /** The guest's own code threw, as it does once a connector has broken the built-ins. */
  brokeDown: 'b',
  /** The id is an index into {@link LOG_LEVELS}. */
  log: 'o',
  /** A {@link RequestHead} with its body. */
  request: 'q',
  abortRequest: 'a',
  /** A CallNotice's JSON, under its call's id. */
  notice: 'n',
  /** A request of a service: the call's id, a space, the service's name, a line break, JSON. */
  ask: 's',
} as const;

/** The limits that a connector meets as an error with this `code`. If it lets one escape, the call fails with it. */
export const CALL_LIMIT_CODES = ['timer_limit_exceeded', 'request_limit_exceeded'] as const;

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;

/** Bounds a log line, a notice, an error's description and a request's head. */
export const MAX_TEXT_CHARS = 65_536;

/** `latin1` carries bytes, one to a character. */
export type BodyEncoding = 'utf8' | 'latin1';

export interface RequestHead {
  url: string;
  method: string;
  headers: [string, string][];
  redirect: 'follow' | 'manual' | 'error';
  /** Absent when there is no body. */
  encoding?: BodyEncoding;
}

export interface ResponseHead {
  url: string;
  redirected: boolean;
  status: number;
  statusText: string;
  headers: [string, string][];
  encoding: BodyEncoding;
}

export function formatRecord(kind: string, id: number, text: string): string {
  return `${kind}${id} ${text.length} ${text}`;
}

/** Throws at the first malformed record. */
export function readRecords(batch: string, onRecord: (kind: string, id: number, text: string) => void): void {
  for (let start = 0; start < batch.length;) {
    const idEnd = batch.indexOf(' ', start);
    const lengthEnd = batch.indexOf(' ', idEnd + 1);
    const length = Number(batch.slice(idEnd + 1, lengthEnd));
    const end = lengthEnd + 1 + length;
    if (idEnd < 0 || lengthEnd < 0 || !Number.isInteger(length) || length < 0 || end > batch.length) {
      throw new Error('A record is malformed.');
    }
    onRecord(batch.charAt(start), Number(batch.slice(start + 1, idEnd)), batch.slice(lengthEnd + 1, end));
    start = end;
  }
}

/** Splits `<head>\n<body>`. A head is JSON or a number, so it holds no line break. */
export function splitHead(text: string): [head: string, body: string] {
  const end = text.indexOf('\n');
  return end < 0 ? [text, ''] : [text.slice(0, end), text.slice(end + 1)];
}
