// The globals that a bundle of the published CLI expects of its host. Both are plain objects of the isolate.
import { linked } from '../library-link.ts';
import { adapt } from './adapter.ts';

const { host, secrets: readSecrets } = linked();

export const interceptor = {
  /** The bundle defines its entry points after this returns. A failure then ends the boot, whatever the bundle catches. */
  applySync(_receiver: undefined, [json]: [string]): void {
    queueMicrotask(() => host.register(adapt(JSON.parse(json))));
  },
};

const findSecret = (key: string | symbol): string | undefined =>
  typeof key === 'string' ? host.secret(key) : undefined;

/** It looks a secret up when it is read, so that a bundle which only holds this object can still be snapshotted. */
export const secrets = new Proxy(
  {},
  {
    get: (target, key) => findSecret(key) ?? Reflect.get(target, key),
    has: (_target, key) => findSecret(key) !== undefined,
    ownKeys: () => Object.keys(readSecrets()),
    getOwnPropertyDescriptor(_target, key) {
      const value = findSecret(key);
      return value === undefined ? undefined : { value, enumerable: true, configurable: true };
    },
  },
);
