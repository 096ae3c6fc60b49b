import type { Host } from '../server/host.ts';
import { readEnvironment } from '../targets/secrets.ts';
import type { OpenDatabase } from '../targets/services.ts';
import { openDatabases } from './postgres.ts';
import { testScope } from './test-scope.ts';

/** Under a tester, credentials come from it alone, so that a test never uses a real key. */
function secret(name: string): string | undefined {
  const scope = testScope.getStore();
  return scope ? scope.credentials[name] : readEnvironment(name);
}

export const nodeHost: Host = { secret, isTesting: () => testScope.getStore() !== undefined };

const databases = openDatabases();

export const openDatabase: OpenDatabase = () => databases.session(secret);
