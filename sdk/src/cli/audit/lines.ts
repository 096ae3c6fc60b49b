import { Fault } from '../../contracts/fault.ts';

const LINE_FEED = 0x0a;
const SPACE = 0x20;
const UTF8_MARK = Buffer.from('\ufeff');
/** Far above the largest record, so that a file without line ends cannot fill the memory. */
const MAX_LINE_BYTES = 1_000_000;

function trim(line: Buffer): Buffer {
  let [from, to] = [0, line.length];
  while (from < to && (line[from] ?? 0) <= SPACE) from++;
  while (to > from && (line[to - 1] ?? 0) <= SPACE) to--;
  return line.subarray(from, to);
}

/** Visits each line that is not blank, without the byte order mark, carriage return or spaces that an editor added. */
export async function forEachLine(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  visit: (line: Buffer, lineNumber: number) => void,
): Promise<void> {
  let lineNumber = 0;
  function take(raw: Buffer): void {
    const isMarked = ++lineNumber === 1 && raw.subarray(0, 3).equals(UTF8_MARK);
    const line = trim(isMarked ? raw.subarray(3) : raw);
    if (line.length > 0) visit(line, lineNumber);
  }

  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(LINE_FEED); end >= 0; end = rest.indexOf(LINE_FEED)) {
      take(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
    }
    if (rest.length > MAX_LINE_BYTES)
      throw new Fault('too_large', `Line ${lineNumber + 1} is too long to be a record.`);
  }
  take(rest);
}
