import { compileConnector, type ServerOptions } from './connector.ts';
import { findSandbox } from './host.ts';

/** Ignoring one of these would silently drop prompts, saved state or a state machine's gates. */
const UNSUPPORTED_OPTIONS = ['prompts', 'state', 'attach'];

/**
 * Hands the connector to the platform. A mistake is thrown at once rather than as a rejection, so that it stops the
 * boot at the author's own line whether or not the promise is awaited.
 */
export function startServer<Ctx>(options: ServerOptions<Ctx>): Promise<void> {
  const host = findSandbox();
  if (!host) {
    throw new Error('This connector runs on a Fusegate server and cannot start by itself. Run "mcpfusion deploy".');
  }
  for (const name of UNSUPPORTED_OPTIONS) {
    if (Object.keys(Reflect.get(options, name) ?? {}).length > 0) {
      throw new Error(`This SDK does not support the "${name}" option of startServer(). Remove it.`);
    }
  }
  host.register(compileConnector(options));
  return Promise.resolve();
}
