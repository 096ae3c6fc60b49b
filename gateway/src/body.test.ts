import { IncomingMessage } from 'node:http';
import { Socket } from 'node:net';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readBody } from './body.ts';

test('a body is the same however it is cut, and no piece but the first is kept', async () => {
  const check = (text: string, size: number) => {
    const request = new IncomingMessage(new Socket());
    request.headers = { 'content-type': 'application/json' };
    const read: unknown[] = [];
    readBody(request, (body) => read.push(body));
    const bytes = Buffer.from(`"${text}`);
    for (let at = 0; at < bytes.length; at += size) {
      const piece = bytes.subarray(at, at + size);
      request.emit('data', piece);
      if (at > 0) piece.fill(0);
    }
    request.emit('end');
    expect(read).toEqual([`"${text}`]);
  };
  await fc.assert(
    fc.property(fc.string({ unit: 'grapheme', maxLength: 200 }), fc.integer({ min: 1, max: 50 }), check),
    {
      seed: 1,
    },
  );
});
