import {
  checkMiddleware,
  type AddedBy,
  type Derivation,
  type InlineMiddleware,
  type Middleware,
} from '../middleware/middleware.ts';
import { ToolBuilder, type Verb } from './builder.ts';
import type { Tool } from './tool.ts';

/** Tools under one prefix, which inherit its middleware and tags. */
export class Router<Ctx> {
  private readonly prefix: string;
  private readonly inherited: { description?: string; middleware: Middleware[]; tags: string[] } = {
    middleware: [],
    tags: [],
  };
  private readonly tools: Tool[] = [];
  private readonly listeners: ((tool: Tool) => void)[] = [];
  private started = false;

  constructor(prefix: string) {
    this.prefix = prefix;
  }

  /** The description of each tool that has none of its own. */
  describe(text: string): this {
    this.settings().description = text;
    return this;
  }

  /** Runs after the global middleware and before each tool's own. */
  use<Added, Result>(
    middleware: Derivation<Ctx, Added> | InlineMiddleware<Ctx, Result>,
  ): Router<Ctx & Added & AddedBy<Result>>;
  use(middleware: Middleware<Ctx>): unknown {
    this.settings().middleware.push(checkMiddleware(middleware));
    return this;
  }

  tags(...tags: string[]): this {
    this.settings().tags.push(...tags);
    return this;
  }

  query(name: string): ToolBuilder<Ctx> {
    return this.start(name, 'query');
  }

  mutation(name: string): ToolBuilder<Ctx> {
    return this.start(name, 'mutation');
  }

  action(name: string): ToolBuilder<Ctx> {
    return this.start(name, 'action');
  }

  /** Shows `listener` each finished tool, those to come included. */
  eachTool(listener: (tool: Tool) => void): void {
    this.listeners.push(listener);
    for (const tool of this.tools) listener(tool);
  }

  /** A guard that was added late would leave the earlier tools open. */
  private settings(): Router<Ctx>['inherited'] {
    if (this.started)
      throw new Error(`Router "${this.prefix}": call .use(), .tags() and .describe() before its first tool.`);
    return this.inherited;
  }

  private start(name: string, verb: Verb): ToolBuilder<Ctx> {
    this.started = true;
    const onFinish = (tool: Tool): void => {
      this.tools.push(tool);
      for (const listener of this.listeners) listener(tool);
    };
    return new ToolBuilder(`${this.prefix}.${name}`, verb, { ...this.inherited, onFinish });
  }
}
