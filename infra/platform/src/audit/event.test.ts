import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatEvent, MAX_EVENT_BYTES } from './event.ts';

test('any text comes back from an event unchanged, and the event is one well-formed line', async () => {
  const unit = fc
    .oneof(fc.nat(0xff), fc.nat(0xffff), fc.constantFrom(0x2028, 0xd800))
    .map((code) => String.fromCharCode(code));
  const property = fc.asyncProperty(fc.string({ unit }), async (text) => {
    const event = formatEvent({ type: 'test', tenantId: 'acme', text });
    expect(JSON.parse(event).text).toBe(text);
    expect(event.replaceAll('\x7f', '')).not.toMatch(/[\p{Cc}\p{Cs}\u2028\u2029]/u);
  });
  await fc.assert(property, { seed: 1 });
});

test('past its size an event loses its largest field, and keeps the rest', () => {
  const eventOf = (changes) => formatEvent({ type: 'test', tenantId: 'acme', changes, name: 'kept' });
  expect(JSON.parse(eventOf('x'.repeat(31_000))).changes).toHaveLength(31_000);
  for (const changes of ['x'.repeat(32_000), '語'.repeat(11_000), Array.from({ length: 20_000 }, () => 1)]) {
    expect(Buffer.byteLength(eventOf(changes))).toBeLessThan(MAX_EVENT_BYTES);
    expect(JSON.parse(eventOf(changes))).toMatchObject({
      name: 'kept',
      changes: expect.stringMatching(/^\[omitted: \d+ bytes/),
    });
  }
});

test('no field can stand in for one that the log assigns', () => {
  for (const name of ['id', 'time', 'seq', 'hash']) {
    expect(() => formatEvent({ type: 'test', tenantId: 'acme', [name]: 'x' })).toThrow('belongs to the log');
  }
});
