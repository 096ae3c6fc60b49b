import { expect, onTestFinished, test, vi } from 'vitest';
import { createAdvances } from './advances.ts';

test('a node that stops gives back what it has not spent, once, and spends no more', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const givenBack = [];
  const advances = createAdvances(async (_gate, { count }) => givenBack.push(count));
  advances.keep('key', { tenantId: 'acme', limits: [] }, { count: 20, stamp: 1 }, performance.now());
  expect(advances.spend('key')).toBe(true);

  await advances.giveAllBack();
  expect(givenBack).toEqual([19]);
  expect(advances.spend('key')).toBe(false);
  await vi.runAllTimersAsync();
  expect(givenBack).toEqual([19]);
});
