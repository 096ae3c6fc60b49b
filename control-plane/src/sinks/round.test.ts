import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { settleAll } from './channel.ts';
import { runRound } from './round.ts';

const range = (from, to) => Array.from({ length: Math.max(to - from + 1, 0) }, (_, i) => from + i);
const entryOf = (seq) => ({ id: String(seq), time: '', type: 'tool.call', json: '{}' });

/** Runs rounds until the log is sent, as the job does. */
async function sendLog({ size, prunedSeq = 0, channel, isOver = () => false }) {
  let sink = { deliveredSeq: 0n, checkpointSeq: 0n, retrySeq: null };
  const setAside = [];
  for (let rounds = 0; rounds < 500 && sink.deliveredSeq < size; rounds++) {
    const progress = await runRound({
      sink,
      channel,
      isOver,
      wantsCheckpoint: true,
      checkpointAt: async () => entryOf('checkpoint'),
      async readAfter(seq) {
        const firstSeq = Math.max(seq, prunedSeq) + 1;
        return { firstSeq, entries: range(firstSeq, Math.min(firstSeq + 12, size)).map(entryOf) };
      },
    });
    setAside.push(...progress.setAside);
    const retrySeq = progress.failure && progress.triedSeq ? BigInt(progress.triedSeq) : null;
    sink = { ...sink, deliveredSeq: BigInt(progress.seq), retrySeq };
  }
  return { seq: Number(sink.deliveredSeq), setAside };
}

test('whatever fails when, each event is either delivered in order or set aside for its own fault', async () => {
  const world = fc.record({
    size: fc.integer({ min: 1, max: 60 }),
    poison: fc.uniqueArray(fc.integer({ min: 1, max: 60 })),
    outages: fc.array(fc.boolean(), { maxLength: 60 }),
    namesTheEvent: fc.boolean(),
    maxTaken: fc.integer({ min: 1, max: 10 }),
    isOver: fc.boolean(),
  });
  const holds = fc.asyncProperty(world, async ({ size, poison, outages, namesTheEvent, maxTaken, isOver }) => {
    const taken = [];
    const coming = [...outages];
    async function send(entries) {
      if (coming.shift()) return settleAll(entries, { message: 'down' });
      const seqs = entries.map(({ id }) => Number(id));
      const index = seqs.findIndex((seq) => poison.includes(seq));
      if (entries.length > maxTaken || (index >= 0 && !namesTheEvent)) {
        return settleAll(entries, { message: 'bad', cause: 'content' });
      }
      taken.push(...seqs.slice(0, index < 0 ? undefined : index).filter(Boolean));
      return index < 0 ? settleAll(entries) : { settled: index + 1, refused: [{ index, reason: 'bad' }] };
    }
    const channel = { limits: { entries: 10, bytes: 10_000 }, send };
    const { seq, setAside } = await sendLog({ size, channel, isOver: () => isOver });
    expect(seq).toBe(size);
    expect(taken).toEqual(range(1, size).filter((each) => !poison.includes(each)));
    expect(setAside.map(({ firstSeq, eventId }) => [firstSeq, eventId])).toEqual(
      range(1, size).flatMap((each) => (poison.includes(each) ? [[each, String(each)]] : [])),
    );
  });
  await fc.assert(holds, { seed: 6, numRuns: 300 });
});

test('a batch keeps to the limit in bytes, unless it is one event', async () => {
  for (const [bytes, largest] of [
    [306, 3],
    [305, 2],
    [1, 1],
  ]) {
    const sizes = [];
    const send = async (entries) => (sizes.push(entries.length), settleAll(entries));
    await sendLog({ size: 9, channel: { limits: { entries: 10, bytes }, send } });
    expect(Math.max(...sizes)).toBe(largest);
  }
});

test('events that were pruned before they were sent are shown as set aside', async () => {
  const channel = { limits: { entries: 10, bytes: 10_000 }, send: async (entries) => settleAll(entries) };
  expect(await sendLog({ size: 9, prunedSeq: 4, channel })).toMatchObject({
    seq: 9,
    setAside: [{ firstSeq: 1, lastSeq: 4, count: 4, reason: expect.stringContaining('Pruned') }],
  });
});
