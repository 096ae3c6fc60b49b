// Remembers which call the running code descends from, across `then` and timers. A native `await` loses it, which is why
// our bundler lowers async functions. The connector can falsify it, so it labels logs and traces and decides nothing.

const { apply } = Reflect;

/** 0 outside any call. */
let callId = 0;

export function currentCallId(): number {
  return callId;
}

export function runForCall<Result>(id: number, work: () => Result): Result {
  const outer = callId;
  callId = id;
  try {
    return work();
  } finally {
    callId = outer;
  }
}

function tie(id: number, callback: unknown): unknown {
  return typeof callback === 'function' ? (value: unknown) => runForCall(id, () => callback(value)) : callback;
}

export function followPromises(): void {
  const nativeThen = Reflect.get(Promise.prototype, 'then');
  function then(this: unknown, onFulfilled: unknown, onRejected: unknown): unknown {
    return apply(
      nativeThen,
      this,
      callId ? [tie(callId, onFulfilled), tie(callId, onRejected)] : [onFulfilled, onRejected],
    );
  }
  Reflect.defineProperty(Promise.prototype, 'then', { value: then });
}
