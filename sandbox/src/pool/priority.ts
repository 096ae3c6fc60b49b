import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setPriority } from 'node:os';

/** A process and its descendants, outermost first. Of a jailed worker: bubblewrap, its reaper, then Node. */
export function listProcesses(pid: number): number[] {
  if (process.platform !== 'linux') return [pid];
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return [pid, ...children.map(Number).flatMap(listProcesses)];
}

/** On Linux a priority belongs to a thread. */
function listThreads(pid: number): number[] {
  return process.platform === 'linux' ? readdirSync(`/proc/${pid}/task`).map(Number) : [pid];
}

/**
 * `pid` leads a session of its own. Throws when the system refuses, as Linux does to raise a thread's priority without
 * CAP_SYS_NICE or RLIMIT_NICE.
 */
export function renice(pid: number, niceness: number): void {
  try {
    for (const thread of listProcesses(pid).flatMap(listThreads)) setPriority(thread, niceness);
  } finally {
    // Where Linux shares the CPU out by session, a thread's priority counts only within its own: see sched(7).
    const session = `/proc/${pid}/autogroup`;
    if (existsSync(session)) writeFileSync(session, String(niceness));
  }
}
