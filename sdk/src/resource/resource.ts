import type { CallChannel, CallResult, Content, ResourceCall, ResourceContents } from '../contracts/connector.ts';
import type { Behavior } from '../contracts/manifest.ts';
import { checkMiddleware, middlewareName, type Middleware } from '../middleware/middleware.ts';
import { assertPresenter, type AnyPresenter, type Presenter } from '../presenter/presenter.ts';
import { compileCompletion, type Complete, type Completer } from '../prompt/completion.ts';
import { content, respond } from '../response/content.ts';
import { ToolResponse } from '../response/response.ts';
import { compilePresentation } from '../tool/answer.ts';
import type { Context } from '../tool/context.ts';
import { checkName, listedName } from '../tool/names.ts';
import { compileRun, INVALID_PARAMS, toResult, type ServerScope } from '../tool/run.ts';
import { compact } from '../values.ts';

/** Something that a client can read by its URI. */
export interface ResourceConfig<Ctx> {
  /** A URI, or a template such as `billing://invoices/{id}`. */
  uri: string;
  title?: string;
  description?: string;
  mimeType?: string;
  tags?: readonly string[];
  middleware?: readonly Middleware<Ctx>[];
  /** Strips and explains what the handler returns, as for a tool. */
  returns?: AnyPresenter<Ctx>;
  /** Offers values for a template's variables, by name. */
  complete?: Record<string, Completer<Ctx>>;
  /** Gives text, bytes, data to send as JSON, or nothing if there is no such resource. The variables come from the client. */
  handler: (ctx: Ctx, variables: Record<string, string | string[]>) => unknown;
}

interface CompiledResource {
  described: {
    id: string;
    listing: { name: string; title?: string; description?: string; mimeType?: string };
    behavior: Behavior;
  };
  read(call: ResourceCall, channel: CallChannel): Promise<CallResult>;
  complete: Complete;
}

/** A finished resource or template. Pass it in `startServer({ resources })`. */
export interface Resource {
  readonly uri: string;
  getName(): string;
  compile(server: ServerScope, tools: ReadonlySet<string>): CompiledResource;
}

/** Defines a resource, or with variables in its URI a template. */
export function defineResource<Ctx = void>(id: string, config: ResourceConfig<Context<Ctx>>): Resource {
  const { uri, title, description, mimeType, tags = [], handler } = config;
  const entry = {
    id: checkName('resource', id),
    middleware: (config.middleware ?? []).map(checkMiddleware),
    readOnly: true,
  };
  if (!/^[a-z][a-z\d+.-]*:\S+$/i.test(uri)) throw new TypeError(`Resource "${id}" needs a uri such as "docs://guide".`);
  let presenter: Presenter | undefined;
  if ('returns' in config) {
    assertPresenter(config.returns, `Resource "${id}": "returns"`);
    presenter = config.returns;
  }
  const present = compilePresentation(presenter);
  const completers = new Map(Object.entries(config.complete ?? {}));

  function compile(server: ServerScope, tools: ReadonlySet<string>): CompiledResource {
    // Middleware sees the contents as the blocks of an answer. One without blocks means that nothing is there.
    const run = compileRun(entry, server, async (ctx, variables) => {
      const value: unknown = await Reflect.apply(handler, undefined, [ctx, variables]);
      if (value === undefined || value === null) return new ToolResponse([]);
      if (value instanceof Uint8Array && !presenter) return respond(content.resource(uri, value, mimeType));
      return value === '' ? respond('') : present(value, ctx);
    });

    return {
      described: {
        id,
        listing: { name: listedName(id), ...compact({ title, description, mimeType }) },
        behavior: compact({
          tags: [...tags],
          middleware: [...(server.middleware ?? []), ...entry.middleware].map(middlewareName),
          presenter: presenter?.describe(tools),
          completes: [...completers.keys()],
        }),
      },
      async read(call, channel) {
        const asked = call.params.uri;
        const toContents = (block: Content, index: number): ResourceContents => {
          if (block.type === 'resource')
            return { ...block.resource, ...(block.resource.uri === uri && { uri: asked }) };
          if ('data' in block) return { uri: asked, mimeType: block.mimeType, blob: block.data };
          // The blocks after the first are a Presenter's rules and UI.
          const type = index > 0 ? 'text/plain' : mimeType;
          return { uri: asked, ...compact({ mimeType: type }), text: block.type === 'text' ? block.text : block.uri };
        };
        return toResult(await run(call, channel, call.params.variables), (response) =>
          response.content.length > 0
            ? { contents: response.content.map(toContents) }
            : { error: { code: INVALID_PARAMS, message: 'There is no such resource.', data: { uri: asked } } },
        );
      },
      complete: compileCompletion(entry, server, completers),
    };
  }
  return { uri, getName: () => id, compile };
}
