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
 * of the `late` built-ins, which V8 adds only when it restores one.
 */
export function setTraps(late: BuiltIn[], report: (name: string) => void): void {
  const watched: BuiltIn[] = [
    ...late,
    [Math, 'random', 'Math.random'],
    [Date, 'now', 'Date.now'],
    [globalThis, 'Intl', 'Intl'],
    [globalThis, 'Temporal', 'Temporal'],
  ];
  for (const [owner, key, name] of watched) {
    const found = Reflect.getOwnPropertyDescriptor(owner, key);
    // Libraries set the stack's depth around each error that they make, and nothing depends on it.
    if (!found?.configurable || key === 'stackTraceLimit') continue;
    const trip = (): unknown => {
      report(name);
      return found.value;
    };
    // Many libraries keep these two for later, so only a call counts.
    const isKept = key === 'random' || key === 'now';
    const onCall = (): unknown => Reflect.apply(trip() as () => number, owner, []); // Both are such functions.
    Reflect.defineProperty(owner, key, isKept ? { value: onCall } : { get: trip, set: trip });
  }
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
