// One stretch of sending to one sink. It only notes how far it got; saving that is the caller's.
import type { Sink } from '@fusegate/prisma';
import type { Channel, Entry, Failure, Receipt } from './channel.ts';

export interface SetAside {
  firstSeq: number;
  lastSeq: number;
  count: number;
  eventId?: string;
  reason: string;
}

export interface Progress {
  /** Every event up to this one is delivered or set aside. */
  seq: number;
  setAside: SetAside[];
  checkpointSeq?: number;
  failure?: Failure;
  /** The end of the last batch that was tried. */
  triedSeq?: number;
  /** There may be more to send. */
  isCutShort?: boolean;
}

export interface Round {
  sink: Pick<Sink, 'deliveredSeq' | 'checkpointSeq' | 'retrySeq'>;
  channel: Channel;
  /** The next sealed events, without a gap. They start later than `seq + 1` if the log was pruned. */
  readAfter(seq: number): Promise<{ firstSeq: number; entries: Entry[] }>;
  /** Of the log as far as that event. Nothing if it was pruned. */
  checkpointAt(seq: number): Promise<Entry | undefined>;
  wantsCheckpoint: boolean;
  /** Asked only once the round has got somewhere. */
  isOver(): boolean;
}

function takeBatch(entries: Entry[], limits: Channel['limits']): Entry[] {
  const batch = entries.slice(0, limits.entries);
  let bytes = 0;
  const overAt = batch.findIndex(({ json }) => (bytes += Buffer.byteLength(json) + 100) > limits.bytes);
  return overAt < 0 ? batch : batch.slice(0, Math.max(overAt, 1));
}

/** A request of one entry that is refused for its content has named the entry. */
async function send({ channel }: Round, batch: Entry[]): Promise<Receipt> {
  const receipt = await channel.send(batch);
  if (receipt.failure?.cause !== 'content' || batch.length > 1) return receipt;
  return { settled: 1, refused: [{ index: 0, reason: receipt.failure.message }] };
}

/**
 * A sink that is set up wrongly refuses everything, and must not have the whole log set aside. So when it took nothing,
 * its refusals are believed only if it takes a checkpoint, which holds no text that a caller chose.
 */
async function sendAndDoubt(round: Round, batch: Entry[], firstSeq: number): Promise<Receipt> {
  const receipt = await send(round, batch);
  const [refusal] = receipt.refused ?? [];
  if (!refusal || receipt.refused?.length !== receipt.settled) return receipt;
  const checkpoint = await round.checkpointAt(firstSeq);
  const probe = checkpoint && (await send(round, [checkpoint]));
  if (probe && !probe.failure && !probe.refused?.length) return receipt;
  return { settled: 0, failure: probe?.failure ?? { message: refusal.reason } };
}

function note(progress: Progress, batch: Entry[], { settled, refused = [], dropped }: Receipt): void {
  const firstSeq = progress.seq + 1;
  for (const { index, reason } of refused) {
    const seq = firstSeq + index;
    progress.setAside.push({ firstSeq: seq, lastSeq: seq, count: 1, eventId: batch[index]?.id, reason });
  }
  progress.seq += settled;
  if (!dropped) return;
  const eventId = batch.length === 1 ? batch[0]?.id : undefined;
  progress.setAside.push({ firstSeq, lastSeq: progress.seq, eventId, ...dropped });
}

async function sendEvents(round: Round, progress: Progress): Promise<void> {
  const { channel, sink } = round;
  const startSeq = progress.seq;
  let maxEntries = channel.limits.entries;
  let waiting: Entry[] = [];
  if (sink.retrySeq) maxEntries = Math.min(maxEntries, Math.max(Number(sink.retrySeq) - startSeq, 1));

  while (!(progress.isCutShort = progress.seq > startSeq && round.isOver())) {
    if (waiting.length === 0) {
      const { firstSeq, entries } = await round.readAfter(progress.seq);
      if (entries.length === 0) return;
      const pruned = { firstSeq: progress.seq + 1, lastSeq: firstSeq - 1, count: firstSeq - 1 - progress.seq };
      if (pruned.count > 0) progress.setAside.push({ ...pruned, reason: 'Pruned from the log before it was sent.' });
      progress.seq = firstSeq - 1;
      waiting = entries;
    }
    const batch = takeBatch(waiting, { ...channel.limits, entries: maxEntries });
    progress.triedSeq = progress.seq + batch.length;
    const receipt = await sendAndDoubt(round, batch, progress.seq + 1);
    if (receipt.failure?.cause === 'content') {
      // Halving finds the event that is at fault, or a size that the receiver takes.
      maxEntries = Math.ceil(batch.length / 2);
      continue;
    }
    note(progress, batch, receipt);
    progress.failure = receipt.failure;
    if (receipt.failure) return;
    if (receipt.refused?.length) maxEntries = channel.limits.entries;
    waiting = waiting.slice(receipt.settled);
  }
}

/** Goes alone, so that a batch of events that is sent again is the same batch. */
async function sendCheckpoint(round: Round, progress: Progress): Promise<void> {
  const { seq } = progress;
  const checkpoint = await round.checkpointAt(seq);
  const receipt = checkpoint && (await send(round, [checkpoint]));
  progress.triedSeq = undefined;
  progress.failure = receipt?.failure;
  if (receipt?.failure) return;
  progress.checkpointSeq = seq;
  const reason = (receipt?.refused?.[0] ?? receipt?.dropped)?.reason;
  if (reason) progress.setAside.push({ firstSeq: seq, lastSeq: seq, count: 0, reason: `Checkpoint: ${reason}` });
}

export async function runRound(round: Round): Promise<Progress> {
  const { sink, channel } = round;
  const startSeq = Number(sink.deliveredSeq);
  const progress: Progress = { seq: startSeq, setAside: [] };
  let unconfirmed: Failure | undefined;
  try {
    await sendEvents(round, progress);
    const isUnwitnessed = progress.seq > sink.checkpointSeq;
    if (!progress.failure && round.wantsCheckpoint && isUnwitnessed) await sendCheckpoint(round, progress);
  } finally {
    unconfirmed = await channel.confirm?.();
  }
  const lost = channel.confirm && (progress.failure ?? unconfirmed);
  return lost ? { seq: startSeq, setAside: [], failure: lost } : progress;
}
