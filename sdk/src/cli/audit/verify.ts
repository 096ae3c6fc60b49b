// Passes only when the file is, byte for byte, the run of records that a holder of the key signed. Its memory does not
// grow with the file. Whether the key is the right one is the caller's to know.
import { createHash } from 'node:crypto';
import { Fault } from '../../contracts/fault.ts';
import { readBreak, type Break } from './breaks.ts';
import { checkSignature, parseCheckpoint, parseJson, type Checkpoint, type Keys } from './checkpoints.ts';
import { forEachLine } from './lines.ts';

const GENESIS_HASH = '0'.repeat(64);
const RECORD_END = /,"seq":([1-9]\d{0,14}),"hash":"([0-9a-f]{64})"\}$/;
const RECORD_END_BYTES = 100;
const HASH_FIELD_BYTES = ',"hash":""}'.length + 64;
const TIME_AT = '{"id":"","time":"'.length + 36;
const TYPE_AT = '{"id":"","time":"",'.length + 36 + 24;
const PRUNED = '"type":"audit.pruned"';
const RESTORED = '"type":"audit.restored"';

interface Link {
  seq: number;
  hash: string;
  /** What the hash is over, after the hash before it. */
  covered: Buffer;
  lineNumber: number;
}

/** What is remembered of the lines so far. */
interface Walk {
  keys: Keys;
  breaks: Break[];
  first?: Link;
  last?: Link;
  closing?: { checkpoint: Checkpoint; lineNumber: number };
  /** The last record that the chain says retention has removed. */
  prunedSeq?: unknown;
  /** The hash at each size that a witness signed, once it has gone by. */
  hashAt: Map<number, string | undefined>;
}

export interface Verified {
  checkpoint: Checkpoint;
  firstSeq: number;
  /** Of the oldest record, where retention has removed those before it. */
  keptSince: string | undefined;
  /** Whether the export is of the log to its very end, rather than to a record past `until`. */
  isToEnd: boolean;
  /** The witnesses that vouch for a part of the export. */
  witnessed: Checkpoint[];
  breaks: Break[];
}

function fail(message: string): never {
  throw new Fault('bad_request', message);
}

function timeOf({ covered }: Link): string {
  return covered.toString('latin1', TIME_AT, TIME_AT + 24);
}

function hashOf(previous: string, covered: Buffer): string {
  return createHash('sha256').update(previous).update(covered).digest('hex');
}

function requireHash({ seq, hash, covered, lineNumber }: Link, previous: string): void {
  if (hashOf(previous, covered) === hash) return;
  fail(`Line ${lineNumber}: the record with seq ${seq} does not match its hash. It was changed.`);
}

function takeBreak({ keys, breaks }: Walk, { seq, hash, covered, lineNumber }: Link): void {
  const found = readBreak(covered.toString(), keys);
  // Its own hash shows which hash it follows, even as the first record of a period.
  if (found?.afterSeq !== seq - 1 || hashOf(found.afterHash, covered) !== hash) {
    fail(
      `Line ${lineNumber}: the record with seq ${seq} claims a restore, but was not signed for this place in the log.`,
    );
  }
  breaks.push(found);
}

function takeRecord(walk: Walk, link: Link): void {
  const { last } = walk;
  const { seq, covered, lineNumber } = link;
  if (last && seq !== last.seq + 1) {
    fail(`Line ${lineNumber}: expected seq ${last.seq + 1}, found seq ${seq}. A record was removed, added or moved.`);
  }
  // Where a run starts after 1, only its checkpoint says which hash came before.
  if (last || seq === 1) requireHash(link, last?.hash ?? GENESIS_HASH);
  walk.first ??= link;
  walk.last = link;
  if (walk.hashAt.has(seq)) walk.hashAt.set(seq, link.hash);
  const type = covered.toString('latin1', TYPE_AT, TYPE_AT + RESTORED.length);
  if (type === RESTORED) takeBreak(walk, link);
  if (type.startsWith(PRUNED)) {
    walk.prunedSeq = Reflect.get(Object(parseJson(`${covered.toString()}}`)), 'throughSeq');
  }
}

function takeLine(walk: Walk, line: Buffer, lineNumber: number): void {
  if (walk.closing) fail(`Line ${lineNumber} comes after the checkpoint, which must be the last line.`);
  const [, seq, hash] = RECORD_END.exec(line.toString('latin1', Math.max(line.length - RECORD_END_BYTES, 0))) ?? [];
  if (hash)
    return takeRecord(walk, { seq: Number(seq), hash, covered: line.subarray(0, -HASH_FIELD_BYTES), lineNumber });

  const checkpoint = parseCheckpoint(line.toString());
  if (checkpoint) return void (walk.closing = { checkpoint, lineNumber });
  if (line.includes(0)) fail(`Line ${lineNumber} is not UTF-8 text: the file is compressed, or was saved as UTF-16.`);
  const expected = walk.last ? `the record with seq ${walk.last.seq + 1}` : 'a record';
  fail(`Line ${lineNumber} is neither ${expected} nor a checkpoint. It was cut off, changed or reformatted.`);
}

function checkEnds({ first, last, closing, prunedSeq, keys, breaks }: Walk): Omit<Verified, 'witnessed'> {
  if (!closing) {
    fail(
      `The checkpoint is missing: the file ${last ? `ends at line ${last.lineNumber}, seq ${last.seq}` : 'is empty'}.`,
    );
  }
  const { checkpoint, lineNumber } = closing;
  const { size, head, first: firstSeq, previous, since, until } = checkpoint;
  const problem = checkSignature(checkpoint, keys);
  if (problem) fail(`Line ${lineNumber}: the checkpoint ${problem}.`);
  // A sink is sent freshly signed checkpoints of any earlier size, so one of those would pass a cut tail.
  if (firstSeq === undefined || previous === undefined)
    fail(`Line ${lineNumber}: this checkpoint was not made for an export. The end of the file was replaced.`);

  // Every log begins from the same hash, so the break of an empty one would fit at the start of any other.
  const foreign = breaks.find(({ tenantId }) => tenantId !== checkpoint.tenantId);
  if (foreign) fail(`The record with seq ${foreign.afterSeq + 1} tells of the restore of another log.`);

  if (first && first.seq !== firstSeq) {
    fail(`Line ${first.lineNumber}: expected seq ${firstSeq}, found seq ${first.seq}. The start was cut or added to.`);
  }
  if (first) requireHash(first, previous);
  const end = last ?? { seq: firstSeq - 1, hash: previous };
  if (end.seq < size)
    fail(`Line ${lineNumber}: the records from seq ${end.seq + 1} to ${size} are missing before the checkpoint.`);
  if (end.seq > size) fail(`Line ${lineNumber}: the checkpoint does not cover the records from seq ${size + 1} on.`);
  if (end.hash !== head)
    fail(`Line ${lineNumber}: the checkpoint signs another chain. A record up to seq ${size} was rewritten.`);

  // The database's index chose a period's ends, so only the records themselves can show that they are right.
  const isFromStart = !(since && first && Date.parse(timeOf(first)) < Date.parse(since));
  const isToEnd = !(until && last && Date.parse(timeOf(last)) >= Date.parse(until));
  const isPruned = isFromStart && firstSeq > 1;
  if (isPruned && prunedSeq !== firstSeq - 1) {
    if (since) fail(`The start of the period is missing: seq ${firstSeq} is not from before ${since}.`);
    fail(
      `The records from seq 1 to ${firstSeq - 1} are missing, and the log does not say that retention removed them.`,
    );
  }
  return { checkpoint, firstSeq, isToEnd, breaks, keptSince: isPruned ? first && timeOf(first) : undefined };
}

/** A checkpoint that was kept elsewhere cannot be signed again by whoever has rewritten the database since. */
function checkWitnesses(
  { hashAt, keys, breaks }: Walk,
  { checkpoint: own, firstSeq, isToEnd }: Omit<Verified, 'witnessed'>,
  witnesses: Checkpoint[],
): Checkpoint[] {
  hashAt.set(firstSeq - 1, own.previous);
  const witnessed: Checkpoint[] = [];
  for (const witness of witnesses.filter(({ tenantId }) => tenantId === own.tenantId).sort((a, b) => a.size - b.size)) {
    const { size, head, time } = witness;
    const name = `the kept checkpoint of ${time}, for seq ${size},`;
    const problem = checkSignature(witness, keys);
    if (problem)
      fail(`Cannot trust a witness: ${name} ${problem}. /api/v1/audit/key?all=true gives the retired keys too.`);
    // What was signed before a restore, past the end of its backup, is of the history that the restore lost.
    const parting = breaks.find((each) => each.isChecked && size > each.afterSeq && time < each.time);
    if (parting && hashAt.get(size) !== head) {
      parting.lostThroughSeq = size;
      continue;
    }
    if (size > own.size && isToEnd) {
      const cause = time > own.time ? 'The export is older than that; take a new one.' : 'The end of the log was cut.';
      fail(`The export ends at seq ${own.size}, but ${name} goes further. ${cause}`);
    }
    const hash = hashAt.get(size);
    if (hash === undefined) continue;
    if (hash !== head) {
      const from = (witnessed.at(-1)?.size ?? 0) + 1;
      fail(`The log was rewritten between seq ${Math.min(from, size)} and seq ${size}: ${name} signs another chain.`);
    }
    if (size >= firstSeq) witnessed.push(witness);
  }
  if (witnesses.length > 0 && witnessed.length === 0 && !breaks.some(({ lostThroughSeq }) => lostThroughSeq)) {
    fail(`No kept checkpoint is for tenant ${own.tenantId} and a seq from ${firstSeq} to ${own.size}.`);
  }
  return witnessed;
}

/** Throws a Fault that names the first thing wrong. */
export async function verifyExport(
  chunks: Parameters<typeof forEachLine>[0],
  { keys, witnesses = [] }: { keys: Keys; witnesses?: Checkpoint[] },
): Promise<Verified> {
  const walk: Walk = { keys, breaks: [], hashAt: new Map(witnesses.map(({ size }) => [size, undefined])) };
  await forEachLine(chunks, (line, lineNumber) => takeLine(walk, line, lineNumber));
  const ends = checkEnds(walk);
  return { ...ends, witnessed: checkWitnesses(walk, ends, witnesses) };
}
