import type { Host } from '../server/host.ts';
import { testScope } from './test-scope.ts';

/** Credentials come from the environment. Under a tester they come from it alone, so a test never uses a real key. */
export const nodeHost: Host = {
  secret: (name) => (testScope.getStore()?.credentials ?? process.env)[name],
};
