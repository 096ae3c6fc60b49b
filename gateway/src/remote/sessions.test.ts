import { expect, onTestFinished, test } from 'vitest';
import { createSessions } from './sessions.ts';

/** No upstream ever answers, so only eviction ends a session. */
function start() {
  const sessions = createSessions(
    { egress: { request: () => new Promise(() => {}) }, notices: { listen() {} } },
    () => {},
    { tenant: 5, node: 50 },
  );
  onTestFinished(() => sessions.close());
  const open = (tenantId: string, id: number) =>
    sessions.sessionFor(
      { url: 'http://127.0.0.1/mcp', headers: {}, network: { tenantId }, serverId: tenantId, version: '1' },
      { principal: { tenantId, id: String(id) } },
    );
  const fill = (tenantId: string, length: number) => Array.from({ length }, (_, id) => open(tenantId, id));
  return { open, fill };
}

test("a tenant's session past its cap ends the one that it has used least", () => {
  const { open, fill } = start();
  const all = [...fill('small', 1), ...fill('large', 5)];
  open('large', 0);
  expect(all.filter(({ isRetired }) => isRetired)).toHaveLength(0);
  open('large', 5);
  expect(all.flatMap(({ isRetired }, at) => (isRetired ? [at] : []))).toEqual([2]);
});

test('a full node takes from a large tenant, and leaves a small one its older session', () => {
  const { fill } = start();
  const [small] = fill('small', 1);
  const large = Array.from({ length: 10 }, (_, at) => fill(`large ${at}`, 5)).flat();
  expect([small?.isRetired, large.filter(({ isRetired }) => isRetired).length]).toEqual([false, 1]);
});
