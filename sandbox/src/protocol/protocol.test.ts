import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createFrameReader, encodeFrame } from './frames.ts';
import { formatRecord, readRecords } from './records.ts';
import { formatTexts, parseResult, resultFits } from './results.ts';

const options = { seed: 1, numRuns: 300 };

test('frames survive any cutting of their stream, through a buffer that is reused', () => {
  const frame = fc.tuple(fc.nat(255), fc.nat(), fc.oneof(fc.string({ unit: 'grapheme' }), fc.uint8Array()));
  const property = fc.property(fc.array(frame), fc.integer({ min: 1, max: 64 }), (frames, step) => {
    const stream = Buffer.concat(frames.flatMap((parts) => encodeFrame(...parts)));
    const received: unknown[] = [];
    const read = createFrameReader(1e6, ({ kind, isolateId, payload }) =>
      received.push([kind, isolateId, [...payload]]),
    );
    const buffer = Buffer.alloc(step);
    for (let at = 0; at < stream.length; at += step) read(buffer.subarray(0, stream.copy(buffer, 0, at)));
    expect(received).toEqual(frames.map(([kind, id, payload]) => [kind, id, [...Buffer.from(payload)]]));
  });
  return fc.assert(property, options);
});

test('records come back as they were written, whatever their text', () => {
  const text = fc.string({ unit: fc.constantFrom('r', '1', ' ', '\n', '😀') });
  const property = fc.property(fc.array(fc.tuple(fc.constantFrom('r', 'o'), fc.nat(), text)), (records) => {
    const received: unknown[] = [];
    readRecords(records.map((record) => formatRecord(...record)).join(''), (...record) => received.push(record));
    expect(received).toEqual(records);
  });
  return fc.assert(property, options);
});

test.each(['r', 'r1 ', 'r1 5 abc', 'r1 -1 ', 'r1 0.5 a', 'r1 x '])('the batch "%s" is malformed', (batch) => {
  expect(() => readRecords(batch, () => {})).toThrow('malformed');
});

test('a result that crosses as texts is what its JSON would have been, and that JSON is within the limit', async () => {
  const text = fc.string({ unit: fc.constantFrom('=', '0', ' ', '"', '\0', '😀', '\ud83d') });
  const block = fc.record({ type: fc.constantFrom('text', 'text', 'image'), text });
  const annotated = fc.record({ type: fc.constant('text'), text, annotations: fc.constant({}) });
  const content = fc.array(fc.oneof({ arbitrary: block, weight: 9 }, annotated), { maxLength: 3 });
  const result = fc.oneof(
    { arbitrary: fc.record({ content }), weight: 9 },
    fc.record({ content, isError: fc.boolean() }),
  );
  let crossed = 0;
  const property = fc.property(result, fc.nat(300), (value, maxBytes) => {
    const sent = formatTexts(value, maxBytes);
    if (sent === undefined) return;
    crossed++;
    expect(parseResult(Buffer.from(sent).toString())).toEqual(value);
    expect(resultFits(sent, maxBytes)).toBe(true);
    expect(resultFits(sent, Buffer.byteLength(JSON.stringify(value)) - 1)).toBe(false);
  });
  await fc.assert(property, { ...options, numRuns: 3000 });
  expect(crossed).toBeGreaterThan(100);
});
