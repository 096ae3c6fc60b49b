import { listProcesses } from '../../sandbox/src/pool/priority.ts';

function signalEach(pids: number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended meanwhile.
    }
  }
}

/** The first is stopped before the others are listed, so that it starts no more. */
function stopAll(pid: number): number[] {
  process.kill(pid, 'SIGSTOP');
  const pids = listProcesses(pid);
  signalEach(pids, 'SIGSTOP');
  return pids;
}

/** Freezes a process and its descendants until disposed of. To their peers it is a network that has failed. */
export function hang(pid: number): Disposable {
  const pids = stopAll(pid);
  const resume = (): void => signalEach(pids, 'SIGCONT');
  process.once('exit', resume);
  return { [Symbol.dispose]: () => (process.off('exit', resume), resume()) };
}

/** Ends a process and its descendants at one instant, as the loss of their machine would. */
export function killAll(pid: number): void {
  signalEach(stopAll(pid).toReversed(), 'SIGKILL');
}
