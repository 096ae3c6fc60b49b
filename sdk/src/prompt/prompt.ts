import type { CallChannel, CallResult, Content, PromptCall } from '../contracts/connector.ts';
import type { Manifest } from '../contracts/manifest.ts';
import { checkMiddleware, middlewareName, type Middleware } from '../middleware/middleware.ts';
import { ToolResponse } from '../response/response.ts';
import { isBuilt, type ToolError } from '../response/tool-error.ts';
import type { Context } from '../tool/context.ts';
import { Catalog, checkName, listedName } from '../tool/names.ts';
import { actionPath, compileRun, toResult, type ServerScope } from '../tool/run.ts';
import { compileValidator } from '../tool/validation.ts';
import { compact, type Eventually } from '../values.ts';
import { toParameters, type PromptArguments, type ValuesOf } from './arguments.ts';
import { compileCompletion, type Complete } from './completion.ts';
import type { Message } from './messages.ts';

/** Makes a prompt's messages. Lists within the list, such as those of `PromptMessage.fromView`, are flattened. */
export type PromptHandler<Ctx, Declared> = (
  ctx: Ctx,
  args: ValuesOf<Declared>,
) => Eventually<{ messages: readonly (Message | readonly Message[])[] } | ToolResponse | ToolError>;

/** A prompt as one object. */
export interface PromptConfig<Ctx, Declared> {
  title?: string;
  description?: string;
  tags?: readonly string[];
  args?: Declared & PromptArguments<Ctx>;
  middleware?: readonly Middleware<Ctx>[];
  handler: PromptHandler<Ctx, Declared>;
}

interface CompiledPrompt {
  described: NonNullable<Manifest['prompts']>[number];
  get(call: PromptCall, channel: CallChannel): Promise<CallResult>;
  complete: Complete;
}

/** A finished prompt. */
export interface Prompt {
  getName(): string;
  compile(server: ServerScope): CompiledPrompt;
}

/** Defines a prompt. */
export function definePrompt<Ctx = void, const Declared = PromptArguments>(
  name: string,
  config: PromptConfig<Context<Ctx>, Declared>,
): Prompt {
  return createPrompt(name, config);
}

export function createPrompt<Ctx, Declared>(id: string, config: PromptConfig<Ctx, Declared>): Prompt {
  const { title, description, tags = [], handler } = config;
  const entry = {
    id: checkName('prompt', id),
    middleware: (config.middleware ?? []).map(checkMiddleware),
    readOnly: true,
  };
  const parameters = toParameters(config.args ?? {});
  const completers = new Map(parameters.flatMap(({ name, complete }) => (complete ? [[name, complete]] : [])));
  const validate = compileValidator(actionPath(id), parameters);

  function compile(server: ServerScope): CompiledPrompt {
    // Middleware sees the messages as the blocks of an answer, each with its role.
    const run = compileRun(entry, server, async (ctx, args) => {
      const made: Awaited<ReturnType<typeof handler>> = await Reflect.apply(handler, undefined, [ctx, args]);
      if (isBuilt(made)) return made.build();
      return new ToolResponse(made.messages.flat().map(({ role, content }) => ({ ...content, role })));
    });
    const toMessage = ({ role = 'user', ...content }: Content & Partial<Pick<Message, 'role'>>): Message => ({
      role,
      content,
    });

    return {
      described: {
        id,
        listing: {
          name: listedName(id),
          ...compact({
            title,
            description,
            arguments: parameters.map(({ name, description, required }) => ({
              name,
              required,
              ...compact({ description }),
            })),
          }),
        },
        behavior: compact({
          tags: [...tags],
          middleware: [...(server.middleware ?? []), ...entry.middleware].map(middlewareName),
          completes: [...completers.keys()],
        }),
      },
      async get(call, channel) {
        // A form sends an empty string for a field that the user left blank.
        const args = validate(
          Object.fromEntries(Object.entries(call.params.arguments).filter(([, text]) => text !== '')),
        );
        const outcome = args instanceof ToolResponse ? args : await run(call, channel, args);
        return toResult(outcome, ({ content }) => ({ ...compact({ description }), messages: content.map(toMessage) }));
      },
      complete: compileCompletion(entry, server, completers),
    };
  }
  return { getName: () => id, compile };
}

declare const CONTEXT: unique symbol;

/** The prompts of one connector. Pass it as `startServer({ prompts })`. */
export class PromptRegistry<Ctx = void> {
  declare readonly [CONTEXT]?: Ctx;
  private readonly prompts = new Catalog<Prompt>();

  register(prompt: Prompt): this {
    if (typeof prompt?.compile !== 'function')
      throw new TypeError('Only a prompt can be registered. End its chain with .handler().');
    this.prompts.add(prompt);
    return this;
  }

  registerAll(...prompts: Prompt[]): this {
    for (const prompt of prompts) this.register(prompt);
    return this;
  }

  /** Gives the prompts and refuses more. */
  freeze(): Prompt[] {
    return this.prompts.freeze();
  }
}
