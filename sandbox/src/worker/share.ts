/** A worker is greedy once it takes this much of a core for one window, and until it has not for several. */
const GREEDY_SHARE = 0.6;
const WINDOW_MS = 500;
const CALM_WINDOWS = 10;

/**
 * Gives a function for the watchdog to call at each poll. On a crowded machine nobody gets much of a core, so time
 * spent in long uninterrupted runs counts as well as the CPU time that they were given.
 */
export function watchShare(onChange: (isGreedy: boolean) => void): (isComputing: boolean) => void {
  let polledAt = performance.now();
  let window = { startedAt: polledAt, usage: process.cpuUsage(), computingMs: 0 };
  let calmWindows = CALM_WINDOWS;
  return (isComputing) => {
    const now = performance.now();
    if (isComputing) window.computingMs += now - polledAt;
    polledAt = now;
    if (now - window.startedAt < WINDOW_MS) return;
    const { user, system } = process.cpuUsage(window.usage);
    const share = Math.max((user + system) / 1000, window.computingMs) / (now - window.startedAt);
    const wasGreedy = calmWindows < CALM_WINDOWS;
    calmWindows = share > GREEDY_SHARE ? 0 : calmWindows + 1;
    window = { startedAt: now, usage: process.cpuUsage(), computingMs: 0 };
    const isGreedy = calmWindows < CALM_WINDOWS;
    if (isGreedy !== wasGreedy) onChange(isGreedy);
  };
}
