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

test('a flood of egress refusals names a bounded number of hosts, hides no call, and outlasts an outage', async () => {
  const events = [];
  let isDown = false;
  const refusals = createRefusalLog({
    record: async (_id, event) => (isDown ? Promise.reject(new Error('down')) : void events.push(JSON.parse(event))),
    log: pino({ enabled: false }),
  });
  const attempt = { tenantId: 'acme', serverId: 'billing', method: 'GET' };
  refusals.observeEgress({ ...attempt, host: 'allowed.test', outcome: 'ok' });
  for (let n = 0; n < MAX_REFUSALS_PER_SECOND + 500; n++) {
    refusals.observeEgress({ ...attempt, host: `${n}.test`, outcome: 'egress_denied' });
  }
  await refusals.record({ type: 'tool.call', tenantId: 'acme', outcome: 'forbidden' });
  isDown = true;
  await refusals.flush();
  isDown = false;
  await refusals.flush();
  expect(events.slice(MAX_REFUSALS_PER_SECOND)).toMatchObject([
    { type: 'tool.call', refused: true },
    { type: 'egress.refusals', count: 500, servers: { billing: 500 } },
  ]);
  expect(Object.keys(events.at(-1).hosts)).toHaveLength(50);
});
