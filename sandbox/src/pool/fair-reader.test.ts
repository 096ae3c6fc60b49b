import { PassThrough } from 'node:stream';
import { afterEach, expect, test, vi } from 'vitest';
import { encodeFrame } from '../protocol/frames.ts';
import { readFairly } from './fair-reader.ts';

afterEach(() => vi.useRealTimers());

function receive(count: number, costMs: number) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  const stream = new PassThrough();
  const handled: number[] = [];
  const onFrame = ({ isolateId }) => void (handled.push(isolateId), (now += costMs));
  const finish = readFairly(stream, { maxFrameBytes: 10, onFrame, onError: expect.unreachable });
  stream.emit('data', Buffer.concat(Array.from({ length: count }, (_, id) => encodeFrame(1, id, 'x')).flat()));
  return { stream, handled, finish };
}

test('cheap frames are handled at once', () => {
  const { stream, handled } = receive(50, 0.01);
  expect([handled.length, stream.isPaused()]).toEqual([50, false]);
});

test('costly frames wait their turn, in order, and nothing more is read meanwhile', () => {
  const { stream, handled } = receive(5, 0.5);
  expect([handled, stream.isPaused()]).toEqual([[0, 1], true]);
  vi.runAllTimers();
  expect([handled, stream.isPaused()]).toEqual([[0, 1, 2, 3, 4], false]);
});

test("a worker's last frames are not lost", () => {
  const { handled, finish } = receive(5, 2);
  finish();
  expect(handled).toEqual([0, 1, 2, 3, 4]);
});
