import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { limitInMemory } from './in-memory.ts';

async function limiter(bound, clock) {
  const ledger = { load: async () => [], save: async () => {} };
  const store = await limitInMemory({ isBacklogFull: () => false, ledger, now: () => clock.nowMs });
  return (count) => store.admitCalls({ tenantId: 't', limits: [{ scope: 'server', id: 's', ...bound }] }, count);
}

test('no window ever holds more than the limit, and a caller that waits as told gets in', async () => {
  const steps = fc.array(fc.tuple(fc.nat(400), fc.integer({ min: 1, max: 8 }), fc.boolean()), { maxLength: 80 });
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 20 }),
      fc.integer({ min: 1, max: 2000 }),
      steps,
      async (limit, windowMs, plan) => {
        const clock = { nowMs: 1e9 };
        const admit = await limiter({ limit, windowMs }, clock);
        const times = [];
        let hasWaited = false;
        for (const [pauseMs, count, obeys] of plan) {
          if (!hasWaited) clock.nowMs += pauseMs;
          const { admitted, refusal } = await admit(count);
          expect(admitted).toBeGreaterThanOrEqual(Number(hasWaited));
          times.push(...Array(admitted).fill(clock.nowMs));
          expect(times.filter((time) => time > clock.nowMs - windowMs).length).toBeLessThanOrEqual(limit);
          hasWaited = obeys && refusal !== undefined;
          if (hasWaited) clock.nowMs += refusal.retryAfterMs;
        }
      },
    ),
    { seed: 1 },
  );
});

test.each([
  ['day', '2028-02-28T23:59:00Z', '2028-02-29T00:00:00Z'],
  ['month', '2028-02-01T00:00:00Z', '2028-03-01T00:00:00Z'],
  ['month', '2027-12-31T12:00:00Z', '2028-01-01T00:00:00Z'],
])('a quota for the %s of %s is renewed at %s', async (period, used, renewed) => {
  const clock = { nowMs: Date.parse(used) };
  const admit = await limiter({ limit: 2, period }, clock);
  expect(await admit(3)).toMatchObject({
    admitted: 2,
    refusal: { retryAfterMs: Date.parse(renewed) - Date.parse(used) },
  });
  clock.nowMs = Date.parse(renewed) - 1;
  expect((await admit(1)).admitted).toBe(0);
  clock.nowMs++;
  expect((await admit(3)).admitted).toBe(2);
});

test("two tenants' limits of one id count apart, since both may know a principal by the same name", async () => {
  const ledger = { load: async () => [], save: async () => {} };
  const store = await limitInMemory({ isBacklogFull: () => false, ledger, now: Date.now });
  const limits = [{ scope: 'principal', id: 'https://idp.example.com#ada', limit: 1, windowMs: 60_000 }];
  for (const tenantId of ['acme', 'globex']) expect((await store.admitCalls({ tenantId, limits }, 2)).admitted).toBe(1);
});
