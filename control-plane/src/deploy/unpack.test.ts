import { hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { unpackUpload } from './unpack.ts';

const pack = (text) => gzipSync(text).toString('base64');
const map = { version: 3, sources: ['a.ts'], names: [], mappings: '' };
const upload = (changes) =>
  unpackUpload({
    bundle: pack('1'),
    hash: hash('sha256', '1'),
    raw_size: 1,
    source_map: pack(JSON.stringify({ ...map, ...changes })),
  });

test('a source map is taken with or without a list of sources to ignore', async () => {
  for (const ignoreList of [undefined, [0]]) expect((await upload({ ignoreList })).sourceMap).toBeDefined();
});

test.for(['sources', 'names', 'ignoreList'])('a million bad %s are refused without being described', async (list) => {
  const changes = { [list]: Array.from({ length: 1_000_000 }, () => -1) };
  const beforeKb = process.resourceUsage().maxRSS;
  await expect(upload(changes)).rejects.toThrow('"source_map" is not');
  expect(process.resourceUsage().maxRSS - beforeKb).toBeLessThan(150_000);
});
