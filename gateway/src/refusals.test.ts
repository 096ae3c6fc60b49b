import { pino } from 'pino';
import { expect, test } from 'vitest';
import { createRefusalLog, MAX_REFUSALS_PER_SECOND } from './refusals.ts';

test("a flood of refusals is folded into a count, and folds none of a neighbour's", async () => {
  const events = [];
  const refusals = createRefusalLog({
    record: async (_id, event) => void events.push(JSON.parse(event)),
    log: pino({ enabled: false }),
  });
  const refuse = (tenantId) => refusals.record({ type: 'tool.call', tenantId, outcome: 'rate_limited' });
  await Promise.all([...Array.from({ length: MAX_REFUSALS_PER_SECOND + 50 }, () => refuse('acme')), refuse('globex')]);
  await refusals.flush();
  expect(events).toHaveLength(MAX_REFUSALS_PER_SECOND + 2);
  expect(events.slice(-2)).toMatchObject([
    { type: 'tool.call', tenantId: 'globex' },
    { type: 'tool.refusals', tenantId: 'acme', count: 50, outcomes: { rate_limited: 50 } },
  ]);
});
