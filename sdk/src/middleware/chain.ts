// Compiles a list of middleware and a last step into one closure. It fails closed: a later step runs only when the one
// before it has passed the call on.
import type { Content } from '../contracts/connector.ts';
import { ToolResponse } from '../response/response.ts';
import { isBuilt } from '../response/tool-error.ts';
import { extendContext, type BaseContext } from '../tool/context.ts';
import type { Arguments } from '../tool/validation.ts';
import { andThen, isRecord, type Eventually } from '../values.ts';
import { middlewareName, type Derivation, type InlineMiddleware, type Middleware } from './middleware.ts';

/** The rest of a chain. */
export type Step = (ctx: BaseContext, args: Arguments) => Eventually<ToolResponse>;

export function compileChain(chain: readonly Middleware[], last: Step): Step {
  return chain.reduceRight<Step>(
    (rest, middleware) => (typeof middleware === 'function' ? around(middleware, rest) : before(middleware, rest)),
    last,
  );
}

function before({ name, derive }: Derivation<BaseContext, unknown>, rest: Step): Step {
  return (ctx, args) =>
    andThen(derive(ctx, args), (derived) => {
      if (isBuilt(derived)) return derived.build();
      // Whatever may have been meant as a refusal, as `false` or `null` may, must not let the call through.
      if (derived instanceof Error) throw derived;
      if (isAnswer(derived) && derived.isError) return new ToolResponse(derived.content, true);
      if (isFields(derived)) extendContext(ctx, derived);
      else if (derived !== undefined)
        throw new TypeError(`Middleware "${name}" must return an object of fields, f.error() or nothing.`);
      return rest(ctx, args);
    });
}

/** An HTTP response is known by its members, since to name `Response` makes Node.js load all of `fetch`. */
function isFields(value: unknown): value is object {
  return isRecord(value) && !('bodyUsed' in value && 'status' in value);
}

const warned = new WeakSet<object>();

function around(middleware: InlineMiddleware<BaseContext, unknown>, rest: Step): Step {
  const name = middlewareName(middleware);
  const takesOneObject = middleware.length === 1;

  return (ctx, args) => {
    let passedOn: Promise<ToolResponse> | undefined;
    const next = (fields?: object): Promise<ToolResponse> => {
      if (takesOneObject && fields) extendContext(ctx, fields);
      passedOn = new Promise((resolve) => resolve(rest(ctx, args)));
      // Middleware that does not await this must not turn a handler's error into an unhandled rejection.
      passedOn.catch(() => {});
      return passedOn;
    };
    const result: unknown = Reflect.apply(middleware, undefined, takesOneObject ? [{ ctx, next }] : [ctx, args, next]);

    return andThen(result, (answer) => {
      if (isBuilt(answer)) return answer.build();
      if (isAnswer(answer)) return new ToolResponse(answer.content, answer.isError, answer.structuredContent);
      if (answer === undefined && !warned.has(middleware)) {
        warned.add(middleware);
        console.warn(`Middleware "${name}" of "${ctx.mcp.name}" returned nothing. Did you forget "return next()"?`);
      }
      if (answer === undefined && passedOn) return passedOn;
      throw new TypeError(
        `Middleware "${name}" must return next() or an answer. To add fields to the context, use f.middleware().`,
      );
    });
  };
}

/** Such as `{ ...(await next()), content }`. Unlike a handler, middleware has no rows that could look like this. */
function isAnswer(value: unknown): value is Partial<ToolResponse> & { content: Content[] } {
  return isRecord(value) && Array.isArray(value.content);
}
