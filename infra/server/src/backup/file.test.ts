import { randomBytes } from 'node:crypto';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { readFrames, writeFrames } from './file.ts';

const folder = mkdtempDisposableSync(join(tmpdir(), 'fusegate-frames-'));
afterAll(() => folder.remove());
const path = join(folder.path, 'file');
const master = { id: 'a'.repeat(16), bytes: randomBytes(32), source: 'the test' };

async function write(values) {
  await using file = await open(path, 'w');
  const frames = await writeFrames(file, master);
  for (const value of values) await frames.write(value);
  await frames.end({ end: true });
  return readFileSync(path);
}

async function isRefused(bytes) {
  writeFileSync(path, bytes);
  await using file = await open(path);
  return await readFrames(file, [master]).then(
    () => false,
    (error) => error.code.startsWith('bad_'),
  );
}

test('any frames come back as they were written', async () => {
  const values = fc.array(fc.array(fc.option(fc.string({ unit: 'binary' }))));
  const comesBack = fc.asyncProperty(values, async (written) => {
    await write(written);
    await using file = await open(path);
    const frames = await readFrames(file, [{ id: 'b'.repeat(16), bytes: randomBytes(32), source: 'another' }, master]);
    expect([await Array.fromAsync(frames.read()), frames.last]).toEqual([written, { end: true }]);
  });
  await fc.assert(comesBack, { seed: 1, numRuns: 30 });
});

test('a file that is cut at any byte, changed in any byte or added to is refused', async () => {
  const bytes = await write([['a'], ['b']]);
  for (let at = 0; at < bytes.length; at++) {
    expect(await isRefused(bytes.subarray(0, at))).toBe(true);
    expect(await isRefused(Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1))).toBe(true);
  }
  expect(await isRefused(Buffer.concat([bytes, Buffer.of(0)]))).toBe(true);
});

test('frames that are swapped, dropped or taken from another backup are refused', async () => {
  function split(bytes) {
    const from = bytes.indexOf('\n') + 1;
    const size = 4 + bytes.readUInt32BE(from);
    return [0, from, from + size, from + 2 * size].map((at, index, all) => bytes.subarray(at, all[index + 1]));
  }
  const [header, a, b, end] = split(await write([['a'], ['b']]));
  const [, other] = split(await write([['a'], ['b']]));
  for (const frames of [[b, a], [a], [other, b]])
    expect(await isRefused(Buffer.concat([header, ...frames, end]))).toBe(true);
});
