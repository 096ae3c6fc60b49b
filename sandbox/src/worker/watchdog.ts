import type { RunningIsolate } from './isolate.ts';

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
/** A worker is greedy once it uses this much of a core for one window, and until it has not for several. */
const GREEDY_SHARE = 0.6;
const SHARE_WINDOW_MS = 500;
const CALM_WINDOWS = 10;

function watchShare(onGreed: (isGreedy: boolean) => void): () => void {
  let since = { wallMs: performance.now(), usage: process.cpuUsage() };
  let calmWindows = CALM_WINDOWS;
  return () => {
    const wallMs = performance.now();
    if (wallMs - since.wallMs < SHARE_WINDOW_MS) return;
    const { user, system } = process.cpuUsage(since.usage);
    const wasGreedy = calmWindows < CALM_WINDOWS;
    calmWindows = (user + system) / 1000 > GREEDY_SHARE * (wallMs - since.wallMs) ? 0 : calmWindows + 1;
    since = { wallMs, usage: process.cpuUsage() };
    if (wasGreedy !== calmWindows < CALM_WINDOWS) onGreed(!wasGreedy);
  };
}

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
    checkShare();
    let isAnyBusy = false;
    for (const [id, isolate] of isolates) {
      const health = isolate.check();
      if (health === 'gone') isolates.delete(id);
      else if (health === 'stuck') onStuck();
      else if (health === 'busy') isAnyBusy = true;
    }
    setPace(isAnyBusy);
  }

  return { lookClosely: () => setPace(true) };
}
