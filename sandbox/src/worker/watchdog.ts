import type { RunningIsolate } from './isolate.ts';
import { watchShare } from './share.ts';

interface WatchdogOptions {
  isolates: Map<number, RunningIsolate>;
  maxRssBytes: number;
  onAlive(this: void, grownBytes: number): void;
  onGreed(this: void, isGreedy: boolean): void;
  onOutOfMemory(this: void): void;
  /** An isolate was disposed and still runs: only the end of the process will stop it. */
  onStuck(this: void): void;
}

const BUSY_POLL_MS = 20;
const IDLE_POLL_MS = 250;
const ALIVE_EVERY_MS = 1000;

/** Polls what isolated-vm's own limits miss: CPU time after an `await`, and memory outside the heap. */
export function startWatchdog(options: WatchdogOptions): { lookClosely(this: void): void } {
  const { isolates, maxRssBytes, onAlive, onOutOfMemory, onStuck } = options;
  let isLookingClosely = false;
  let timer = setInterval(poll, IDLE_POLL_MS);
  const checkShare = watchShare(options.onGreed);
  const firstRssBytes = process.memoryUsage.rss();
  setInterval(() => onAlive(process.memoryUsage.rss() - firstRssBytes), ALIVE_EVERY_MS);

  function setPace(closely: boolean): void {
    if (closely === isLookingClosely) return;
    isLookingClosely = closely;
    clearInterval(timer);
    timer = setInterval(poll, closely ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  function poll(): void {
    if (process.memoryUsage.rss() > maxRssBytes) return onOutOfMemory();
    let isAnyComputing = false;
    let isAnyBusy = false;
    for (const [id, isolate] of isolates) {
      const health = isolate.check();
      if (health === 'gone') isolates.delete(id);
      else if (health === 'stuck') onStuck();
      else if (health !== 'idle') isAnyBusy = true;
      isAnyComputing ||= health === 'computing';
    }
    checkShare(isAnyComputing);
    setPace(isAnyBusy);
  }

  return { lookClosely: () => setPace(true) };
}
