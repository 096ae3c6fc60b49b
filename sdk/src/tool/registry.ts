import { checkMiddleware, type Middleware } from '../middleware/middleware.ts';
import { attachToServer, type AttachableServer, type AttachOptions } from '../server/start-server.ts';
import type { Context } from './context.ts';
import { Catalog } from './names.ts';
import { Router } from './router.ts';
import { Tool } from './tool.ts';

declare const CONTEXT: unique symbol;

type Registrable = Tool | Pick<Router<never>, 'eachTool'>;

/** The tools of one connector. `Ctx` is what their server's `contextFactory` must give. */
export class ToolRegistry<Ctx = void> {
  declare readonly [CONTEXT]?: Ctx;
  private readonly tools = new Catalog<Tool>();
  private readonly middleware: Middleware[] = [];

  /** Adds a tool, or every tool of a router. */
  register(tool: Registrable): void {
    if (tool instanceof Router) tool.eachTool((each) => this.tools.add(each));
    else if (tool instanceof Tool) this.tools.add(tool);
    else throw new TypeError('Only a tool or a router can be registered. End a chain with .handle() or .proxy().');
  }

  registerAll(...tools: Registrable[]): void {
    for (const tool of tools) this.register(tool);
  }

  /** Adds global middleware, which runs first for every tool, prompt and resource of the server. */
  use(middleware: Middleware<Context<Ctx>>): this {
    this.tools.assertOpen('middleware');
    this.middleware.push(checkMiddleware(middleware));
    return this;
  }

  /** Serves the tools through a server of the official MCP SDK, and freezes the registry. */
  attachToServer(server: AttachableServer, options: Omit<AttachOptions<Ctx>, 'registry'> = {}): void {
    attachToServer(server, { ...options, registry: this });
  }

  /** Gives the tools and the global middleware, and refuses more. */
  freeze(): { tools: Tool[]; middleware: readonly Middleware[] } {
    return { tools: this.tools.freeze(), middleware: this.middleware };
  }
}
