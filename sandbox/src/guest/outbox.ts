import { FULL_BATCH_CHARS, FULL_BATCH_RECORDS } from '../protocol/guest.ts';
import { formatRecord } from '../protocol/records.ts';

export type Send = (kind: string, id: number, text: string) => void;

interface Outbox {
  send: Send;
  take(): string;
  hasMore(): boolean;
}

interface Batch {
  text: string;
  records: number;
  next: Batch | undefined;
}

/** Holds records until the worker takes them. A linked list calls no method that a connector could have replaced. */
export function createOutbox(onSend: () => void): Outbox {
  let first: Batch = { text: '', records: 0, next: undefined };
  let last = first;
  return {
    send(kind, id, text) {
      if (last.text.length >= FULL_BATCH_CHARS || last.records >= FULL_BATCH_RECORDS) {
        last = last.next = { text: '', records: 0, next: undefined };
      }
      last.text += formatRecord(kind, id, text);
      last.records++;
      onSend();
    },
    take() {
      const { text, next } = first;
      first.text = '';
      first.records = 0;
      if (next) first = next;
      return text;
    },
    hasMore: () => first.text !== '',
  };
}
