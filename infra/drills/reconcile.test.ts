import { expect, test } from 'vitest';
import { reconcile } from './reconcile.ts';

const started = { type: 'tool.started', callId: 'a' };
const ended = { type: 'tool.call', callId: 'a', outcome: 'ok' };
const folded = { type: 'tool.refusals', count: 1 };

test.each([
  ['ok', 1, [started, ended], []],
  ['refused', 0, [folded], []],
  ['unknown', 1, [started], []],
  ['ok', 1, [started], ['1 answered but not audited']],
  ['ok', 1, [started, { ...ended, outcome: 'cancelled' }], ['1 answered but not audited']],
  ['ok', 1, [started, ended, ended], ['1 audited twice']],
  ['ok', 0, [started, ended], ['1 answered without running']],
  ['ok', 2, [started, ended], ['1 ran twice', '1 more runs than tool.started events']],
  ['refused', 1, [started, folded], ['1 ran though told that nothing ran']],
  ['refused', 0, [], ['1 refused but not counted in the log']],
  ['unknown', 1, [{ ...started, callId: 'b' }], ['1 ran with no tool.started']],
])('a call that was told %s and ran %i times, case %#', (told, ran, events, problems) => {
  expect(reconcile({ calls: [{ ref: 'r', told, callId: 'a' }], runs: new Map([['r', ran]]), events })).toEqual(
    problems,
  );
});
