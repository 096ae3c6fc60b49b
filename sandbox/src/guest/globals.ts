import type { AskWorker } from '../protocol/guest.ts';

/** Each file in libraries/, with the globals that it exports. */
const LIBRARIES = {
  clone: ['structuredClone'],
  encoding: ['TextDecoder', 'TextEncoder'],
  headers: ['Headers'],
  url: ['URL', 'URLSearchParams'],
};

const compile = Function;

export function defineGlobals(values: object): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

/** Makes each library load when one of its globals is first read, so that a connector pays only for what it uses. */
export function defineLibraries(askWorker: AskWorker): void {
  for (const [library, names] of Object.entries(LIBRARIES)) {
    let exported: Record<string, unknown> | undefined;
    let isLoading = false;
    const load = (): Record<string, unknown> | undefined => {
      isLoading = true;
      try {
        return compile(`${askWorker('library', library)}\nreturn exported;`)();
      } finally {
        isLoading = false;
      }
    };
    for (const name of names) {
      const set = (value: unknown): void => defineGlobals({ [name]: value });
      const get = (): unknown => {
        // A library that looks for a native version of itself must find none.
        if (isLoading) return undefined;
        exported ??= load();
        set(exported?.[name]);
        return exported?.[name];
      };
      Object.defineProperty(globalThis, name, { get, set, configurable: true });
    }
  }
}
