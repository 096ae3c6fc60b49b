/** What the process is sent. */
export interface BootRequest {
  script: string;
  hostGlobal: string;
}

/** What it sends back: any console lines, then how the boot ended. */
export type BootMessage = { line: string } | { failure: string } | { manifestJson: string };

/**
 * The whole program of the process that boots a bundle. It is sent there as text, so it may use nothing from outside
 * itself. The bundle gets the web globals that it has on the platform, with no secrets and no network.
 */
export function bootProcess(): void {
  const { createContext, runInContext } = process.getBuiltinModule('node:vm');
  const { format, types } = process.getBuiltinModule('node:util');
  const send = (message: BootMessage): void => void process.send?.(message);
  const fail = (error: unknown): void => {
    const frames = types.isNativeError(error) ? String(error.stack).match(/\n\s+at .*connector\.js:.*/g) : null;
    send({
      failure: (types.isNativeError(error) ? String(error) : format(error)) + (frames ?? []).slice(0, 5).join(''),
    });
  };
  const refuse = (what: string): never => {
    throw new Error(`${what} is not available while a connector starts.`);
  };

  const webGlobals = `AbortController AbortSignal atob Blob btoa ByteLengthQueuingStrategy clearInterval clearTimeout
    CountQueuingStrategy crypto CryptoKey CustomEvent DOMException Event EventTarget File FormData Headers performance
    queueMicrotask ReadableStream Request Response setInterval setTimeout structuredClone SubtleCrypto TextDecoder
    TextDecoderStream TextEncoder TextEncoderStream TransformStream URL URLSearchParams WritableStream`.split(/\s+/);
  let linesLeft = 100;
  const print = (...values: unknown[]): void => {
    if (linesLeft-- > 0) send({ line: format(...values).slice(0, 1000) });
  };

  const guestProcess = {
    env: {},
    argv: [],
    version: '',
    versions: {},
    platform: 'fusegate',
    stdout: { write: print },
    stderr: { write: print },
    on: (): object => guestProcess,
    once: (): object => guestProcess,
    off: (): object => guestProcess,
    uptime: () => 0,
    emitWarning: print,
    nextTick: process.nextTick.bind(process),
    exit: () => refuse('process.exit'),
  };

  process.on('uncaughtException', fail).on('unhandledRejection', fail);
  // With the channel no longer holding it, the process ends as soon as the bundle has nothing left to wait for.
  process.once('message', ({ script, hostGlobal }: BootRequest) => {
    const globals = {
      [hostGlobal]: {
        register: ({ manifest }: { manifest: unknown }) => send({ manifestJson: JSON.stringify(manifest) }),
        secret: () => undefined,
      },
      console: new Proxy({}, { get: () => print }),
      fetch: async () => refuse('The network'),
      navigator: { userAgent: 'Fusegate' },
      process: guestProcess,
    };
    for (const name of webGlobals) {
      // On demand, since Node.js takes a while to load some of them.
      const set = (value: unknown): void => void Object.defineProperty(globals, name, { value, writable: true });
      Object.defineProperty(globals, name, { get: () => Reflect.get(globalThis, name), set, configurable: true });
    }
    const context = createContext(globals);
    runInContext('globalThis.self = globalThis', context);
    runInContext(script, context, { filename: 'connector.js', displayErrors: false });
  });
}
