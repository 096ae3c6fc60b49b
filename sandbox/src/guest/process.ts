// The little of Node's `process` that connectors touch. It names no Node version, so libraries choose their web code.

interface Clock {
  readonly timeOrigin: number;
  now(this: void): number;
}

/** It starts when it is first read, so that a snapshot holds no time. It counts whole milliseconds. */
export function createPerformance(): Clock {
  let origin: number | undefined;
  let elapsedMs = 0;
  const readOrigin = (): number => (origin ??= Date.now());
  return {
    get timeOrigin() {
      return readOrigin();
    },
    now: () => (elapsedMs = Math.max(elapsedMs, -readOrigin() + Date.now())),
  };
}

export function createProcess({ now }: Clock): object {
  const printer = (level: 'info' | 'error'): object => ({
    write(text: unknown): boolean {
      console[level](String(text).trimEnd());
      return true;
    },
  });
  // No signal or exit is ever announced, so listeners are dropped.
  const ignore = (): object => process;
  const process = {
    env: {},
    argv: [],
    version: '',
    versions: {},
    platform: 'fusegate',
    stdout: printer('info'),
    stderr: printer('error'),
    on: ignore,
    once: ignore,
    off: ignore,
    uptime: (): number => now() / 1000,
    emitWarning: (warning: unknown): void => console.warn(warning),
    nextTick: (callback: (...args: unknown[]) => void, ...args: unknown[]): void => {
      queueMicrotask(() => callback(...args));
    },
    exit(code = 0): never {
      throw new Error(`The connector called process.exit(${code}).`);
    },
  };
  return process;
}
