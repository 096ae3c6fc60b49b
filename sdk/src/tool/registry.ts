import { listedName, Tool } from './tool.ts';

declare const CONTEXT: unique symbol;

/** The tools of one connector. `Ctx` is what their server's `contextFactory` must give. */
export class ToolRegistry<Ctx = void> {
  declare readonly [CONTEXT]?: Ctx;
  private readonly tools = new Map<string, Tool>();
  private frozen = false;

  register(tool: Tool): void {
    if (!(tool instanceof Tool)) throw new TypeError('Only a tool can be registered. End its chain with .handle().');
    const id = tool.getName();
    if (this.frozen) throw new Error(`Register "${id}" before startServer(), which freezes the registry.`);
    const name = listedName(id);
    const other = this.tools.get(name);
    if (other && other !== tool) {
      throw new Error(`The tools "${other.getName()}" and "${id}" would both be listed as "${name}". Rename one.`);
    }
    this.tools.set(name, tool);
  }

  registerAll(...tools: Tool[]): void {
    for (const tool of tools) this.register(tool);
  }

  /** Gives the tools and refuses more, so that what is listed is what can be called. */
  freeze(): Tool[] {
    this.frozen = true;
    return [...this.tools.values()];
  }
}
