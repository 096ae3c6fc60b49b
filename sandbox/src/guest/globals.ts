import type { LibraryLink } from './library-link.ts';

/** The exports of the libraries that other code loads by name. */
interface Libraries {
  blob: typeof import('./libraries/blob.ts');
  idna: typeof import('./libraries/idna.ts');
  multipart: typeof import('./libraries/multipart.ts');
  subtle: typeof import('./libraries/subtle.ts');
}

/** The files in libraries/ that export globals, with those globals. */
const LIBRARY_GLOBALS = {
  base64: ['atob', 'btoa'],
  blob: ['Blob', 'File', 'FormData'],
  clone: ['structuredClone'],
  encoding: ['TextDecoder', 'TextDecoderStream', 'TextEncoder', 'TextEncoderStream'],
  'node-crypto': ['__nodeCrypto'],
  published: ['__vinkius_edge_interceptor', '__vinkius_secrets'],
  streams: [
    'ByteLengthQueuingStrategy',
    'CountQueuingStrategy',
    'ReadableByteStreamController',
    'ReadableStream',
    'ReadableStreamBYOBReader',
    'ReadableStreamBYOBRequest',
    'ReadableStreamDefaultController',
    'ReadableStreamDefaultReader',
    'TransformStream',
    'TransformStreamDefaultController',
    'WritableStream',
    'WritableStreamDefaultController',
    'WritableStreamDefaultWriter',
  ],
  subtle: ['CryptoKey', 'SubtleCrypto'],
  url: ['URL', 'URLSearchParams'],
};

const compile = Function;
const loaded = new Map<string, Record<string, unknown>>();
let link: LibraryLink;

export function defineGlobals(values: object): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

function load(library: string): Record<string, unknown> {
  const known = loaded.get(library);
  if (known) return known;
  // While it loads, a library that looks for a native version of itself must find none.
  loaded.set(library, {});
  try {
    const exported = compile('fusegateLink', `${link.askWorker('library', library)}\nreturn exported;`)(link);
    loaded.set(library, exported);
    return exported;
  } catch (error) {
    loaded.delete(library);
    throw error;
  }
}

export function loadLibrary<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  // The build makes each library from the file that `Libraries` describes.
  return load(name) as Libraries[Name];
}

/** Makes each library load when one of its globals is first read, so that a connector pays only for what it uses. */
export function defineLibraries(given: Omit<LibraryLink, 'loadIdna'>): void {
  link = { ...given, loadIdna: () => loadLibrary('idna') };
  for (const [library, names] of Object.entries(LIBRARY_GLOBALS)) {
    for (const name of names) {
      const set = (value: unknown): void => defineGlobals({ [name]: value });
      const get = (): unknown => {
        const value = load(library)[name];
        if (value !== undefined) set(value);
        return value;
      };
      Object.defineProperty(globalThis, name, { get, set, configurable: true });
    }
  }
}
