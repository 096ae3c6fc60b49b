import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createPacer } from './pacer.ts';

test('a burst runs in order, a few jobs to a turn, and never more than 512 wait', async () => {
  const pace = createPacer();
  const done: number[] = [];
  const add = (from, to) => {
    for (let job = from; job < to; job++) pace(() => done.push(job));
  };
  add(0, 20);
  expect(done).toHaveLength(4);
  await nextTurn();
  expect(done).toHaveLength(8);
  add(20, 1000);
  expect(done).toHaveLength(1000 - 512);
  while (done.length < 1000) await nextTurn();
  expect(done).toEqual([...Array(1000).keys()]);
});
