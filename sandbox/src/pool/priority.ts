import { readdirSync, readFileSync } from 'node:fs';
import { setPriority } from 'node:os';

/** On Linux a priority belongs to a thread. A jailed worker is a descendant of the process that we started. */
function listThreads(pid: number): number[] {
  if (process.platform !== 'linux') return [pid];
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return [...readdirSync(`/proc/${pid}/task`).map(Number), ...children.map(Number).flatMap(listThreads)];
}

/** Throws when the system refuses, as Linux does to raise a priority without CAP_SYS_NICE or RLIMIT_NICE. */
export function renice(pid: number, niceness: number): void {
  for (const thread of listThreads(pid)) setPriority(thread, niceness);
}
