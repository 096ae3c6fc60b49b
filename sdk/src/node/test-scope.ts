// What a tester gives its calls follows each of them across awaits, so testers that run at once never mix.
import { AsyncLocalStorage } from 'node:async_hooks';

export interface TestScope {
  credentials: Record<string, string | undefined>;
  fetch: ((request: Request) => Response | Promise<Response>) | undefined;
}

export const testScope = new AsyncLocalStorage<TestScope>();

let installed: typeof fetch | undefined;

/** Whether `@mcpfusion/testing` has loaded. */
export function isTestProcess(): boolean {
  return installed !== undefined;
}

/** Sends `fetch` to the running tester's stand-in, if it has one. A test may have replaced `fetch` since the last time. */
export function interceptFetch(): void {
  const outer = globalThis.fetch;
  if (outer === installed) return;
  installed = async (input, init) => {
    const scope = testScope.getStore();
    if (!scope?.fetch) return await outer(input, init);
    const { fetch: standIn } = scope;
    // A stand-in may itself call `fetch`, to reach a server that the test started.
    return await testScope.exit(() => standIn(new Request(input, init)));
  };
  globalThis.fetch = installed;
}
