import type { AddedBy, Derivation, InlineMiddleware, Middleware } from '../middleware/middleware.ts';
import type { PromptArguments } from './arguments.ts';
import { createPrompt, type Prompt, type PromptHandler } from './prompt.ts';

/** Declares one prompt as a chain. */
export class PromptBuilder<Ctx, Declared = object> {
  private readonly id: string;
  private readonly config: {
    title?: string;
    description?: string;
    tags: string[];
    args?: PromptArguments<Ctx>;
    middleware: Middleware<Ctx>[];
  } = { tags: [], middleware: [] };

  constructor(id: string) {
    this.id = id;
  }

  title(title: string): this {
    this.config.title = title;
    return this;
  }

  describe(text: string): this {
    this.config.description = text;
    return this;
  }

  tags(...tags: string[]): this {
    this.config.tags.push(...tags);
    return this;
  }

  input<const Args extends PromptArguments<Ctx>>(args: Args): PromptBuilder<Ctx, Args>;
  input(args: PromptArguments<Ctx>): unknown {
    this.config.args = args;
    return this;
  }

  use<Added, Result>(
    middleware: Derivation<Ctx, Added> | InlineMiddleware<Ctx, Result>,
  ): PromptBuilder<Ctx & Added & AddedBy<Result>, Declared>;
  use(middleware: Middleware<Ctx>): unknown {
    this.config.middleware.push(middleware);
    return this;
  }

  /** Ends the chain and gives the prompt. */
  handler(handler: PromptHandler<Ctx, Declared>): Prompt {
    // `.input` was given the arguments that `Declared` describes.
    const args = this.config.args as Declared & PromptArguments<Ctx>;
    return createPrompt<Ctx, Declared>(this.id, { ...this.config, args, handler });
  }
}
