import { FULL_BATCH_CHARS } from '../protocol/guest.ts';
import { formatRecord } from '../protocol/records.ts';

export type Send = (kind: string, id: number, text: string) => void;

interface Outbox {
  send: Send;
  take(): string;
  hasMore(): boolean;
}

interface Batch {
  text: string;
  next: Batch | undefined;
}

/** Holds records until the worker takes them. A linked list calls no method that a connector could have replaced. */
export function createOutbox(onSend: () => void): Outbox {
  let first: Batch = { text: '', next: undefined };
  let last = first;
  return {
    send(kind, id, text) {
      if (last.text.length >= FULL_BATCH_CHARS) last = last.next = { text: '', next: undefined };
      last.text += formatRecord(kind, id, text);
      onSend();
    },
    take() {
      const { text, next } = first;
      if (next) first = next;
      else first.text = '';
      return text;
    },
    hasMore: () => first.text !== '',
  };
}
