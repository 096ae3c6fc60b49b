// Holds three records against each other: what each call was told, what the backend saw, and the audit log.
import type { Call } from './load.ts';

export interface AuditEvent {
  type: string;
  time: string;
  callId?: string;
  outcome?: string;
  /** Of folded refusals. */
  count?: number;
}

export interface Records {
  calls: Pick<Call, 'ref' | 'told' | 'callId'>[];
  runs: Map<string, number>;
  events: AuditEvent[];
}

/** Names each kind of disagreement, with its count. */
export function reconcile({ calls, runs, events }: Records): string[] {
  const byCall = Map.groupBy(events, ({ type, callId }) => `${type} ${callId}`);
  const problems = new Map<string, number>();
  const note = (problem: string, count = 1): unknown => problems.set(problem, (problems.get(problem) ?? 0) + count);
  let [allRuns, foldedRefusals] = [0, 0];

  for (const { ref, told, callId } of calls) {
    const ran = runs.get(ref) ?? 0;
    const [starts = [], ends = []] = ['started', 'call'].map((type) => byCall.get(`tool.${type} ${callId}`));
    allRuns += ran;
    if (ran > 1) note('ran twice');
    if (starts.length > 1 || ends.length > 1) note('audited twice');
    if (told === 'refused' && ran > 0) note('ran though told that nothing ran');
    // A node that is starting refuses a request unread, and gives it no id.
    if (told === 'refused' && callId && ends.length === 0) foldedRefusals++;
    if (told === 'ok' && ran === 0) note('answered without running');
    if (told === 'ok' && ends[0]?.outcome !== 'ok') note('answered but not audited');
    else if (callId && ran > 0 && starts.length === 0) note('ran with no tool.started');
  }

  // A call that lost its connection has no id, and a folded refusal no event of its own, so these are held to totals.
  const starts = events.filter(({ type }) => type === 'tool.started').length;
  const folded = events.reduce((sum, { type, count = 0 }) => sum + (type === 'tool.refusals' ? count : 0), 0);
  if (allRuns > starts) note('more runs than tool.started events', allRuns - starts);
  if (foldedRefusals > folded) note('refused but not counted in the log', foldedRefusals - folded);
  return [...problems].map(([problem, count]) => `${count} ${problem}`);
}
