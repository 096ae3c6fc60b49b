// These functions are sent into an isolate as text, so each uses nothing but its arguments and the language's built-ins.

export type BuiltIn = [owner: object, key: string | symbol, name: string];

/** The globals, with their own and their prototypes' properties. */
export function listBuiltIns(): BuiltIn[] {
  const within = (owner: unknown, path: string, depth: number): BuiltIn[] => {
    if (typeof owner !== 'function' && (typeof owner !== 'object' || owner === null)) return [];
    return Reflect.ownKeys(owner).flatMap((key) => {
      const name = path + String(key);
      const goesOn = depth === 0 ? key !== 'globalThis' : key === 'prototype';
      const value: unknown = goesOn && Reflect.getOwnPropertyDescriptor(owner, key)?.value;
      return [[owner, key, name] satisfies BuiltIn, ...within(value, `${name}.`, depth + 1)];
    });
  };
  return within(globalThis, '', 0);
}

/**
 * Reports each use of what would be frozen into a snapshot (the clock, randomness) or cannot be saved in one (Intl), and
 * of the `late` built-ins, which V8 adds only when it restores one. The guest's own libraries can do without those, so
 * there a use counts only if its stack frame does not match `ownFrame`.
 */
export function setTraps(late: BuiltIn[], report: (name: string) => void, ownFrame: RegExp): void {
  function trapAccess([owner, key, name]: BuiltIn, isExcused: (frame: string) => boolean): void {
    const found = Reflect.getOwnPropertyDescriptor(owner, key);
    const trip = (): unknown => {
      // The lines are the message, this function, and its caller.
      if (!isExcused(String(new Error().stack).split('\n')[2] ?? '')) report(name);
      return found?.value;
    };
    if (found) Reflect.defineProperty(owner, key, { get: trip, set: trip });
  }
  /** Many libraries keep these functions for later, so only a call counts. */
  function trapCall(original: () => number, name: string): () => number {
    return () => {
      report(name);
      return original();
    };
  }

  // Libraries set the stack's depth around each error that they make, and nothing depends on it.
  for (const builtIn of late)
    if (builtIn[1] !== 'stackTraceLimit') trapAccess(builtIn, (frame) => ownFrame.test(frame));
  for (const name of ['Intl', 'Temporal']) trapAccess([globalThis, name, name], () => false);
  Math.random = trapCall(Math.random, 'Math.random');
  Date.now = trapCall(Date.now, 'Date.now');
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    apply(target) {
      report('Date');
      return target();
    },
    construct(target, values, derived) {
      if (values.length === 0) report('Date');
      return Reflect.construct(target, values, derived);
    },
  });
}
