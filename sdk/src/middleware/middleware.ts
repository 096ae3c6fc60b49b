import type { ToolResponse } from '../response/response.ts';
import type { ToolError } from '../response/tool-error.ts';
import type { BaseContext, Context } from '../tool/context.ts';
import type { Arguments } from '../tool/validation.ts';
import type { Eventually } from '../values.ts';
import { fingerprint } from './fingerprint.ts';

declare const ADDED: unique symbol;

/** Runs the rest of the chain. It rejects with whatever that throws. */
export type Next = () => Promise<ToolResponse>;

/** Middleware that acts before and after the handler, or answers in its place. It must return an answer. */
export type MiddlewareFn<Ctx = void> = (ctx: Context<Ctx>, args: Arguments, next: Next) => unknown;

/** A {@link MiddlewareFn} whose `Ctx` TypeScript can infer from the `.use` that it is passed to. */
export type BuiltIn<Ctx> = (ctx: Ctx & BaseContext, args: Arguments, next: Next) => unknown;

/** The answer of the rest of the chain, typed with the fields that it was given. */
export type Passed<Added> = ToolResponse & { readonly [ADDED]: Added };

/**
 * Middleware written as a function: `(ctx, args, next)`, or `({ ctx, next })` whose `next` takes more fields. The two
 * share a signature here because overloads would leave one's parameters untyped; the number of parameters decides.
 */
export type InlineMiddleware<Ctx, Result> = (
  first: Ctx & { ctx: Ctx; next: <Added extends object = object>(fields?: Added) => Promise<Passed<Added>> },
  args: Arguments,
  next: Next,
) => Result;

/** The fields that inline middleware with this result adds to the context. */
export type AddedBy<Result> = [Extract<Awaited<Result>, Passed<unknown>>] extends [never]
  ? unknown
  : Extract<Awaited<Result>, Passed<unknown>>[typeof ADDED];

/** Middleware that returns what it adds to the context, or else throws or returns an error. */
export interface Derivation<Ctx, Added> {
  readonly name: string;
  readonly derive: Derive<Ctx, Added>;
}

export type Derive<Ctx, Added> = (ctx: Ctx, args: Arguments) => Eventually<Added | ToolResponse | ToolError>;

/** Middleware of any form, for a context of type `Ctx`. */
export type Middleware<Ctx = BaseContext> = Derivation<Ctx, unknown> | InlineMiddleware<Ctx, unknown>;

/** The fields that a derivation with this result adds to the context. */
export type Derived<Result> = [Exclude<Result, ToolResponse | ToolError | void>] extends [never]
  ? unknown
  : undefined extends Result
    ? Partial<Exclude<Result, ToolResponse | ToolError | void>>
    : Exclude<Result, ToolResponse | ToolError>;

/** A function's own name does not survive bundling, so the lockfile knows one that was given none by its code. */
const nameByCode = (code: (...parameters: never[]) => unknown): string => `anonymous#${fingerprint(code)}`;
const names = new WeakMap<object, string>();

/** Defines middleware that adds fields to the context. The name is what the lockfile shows. */
export function defineMiddleware<Ctx = void, Added = unknown>(
  ...parts: [derive: Derive<Context<Ctx>, Added>] | [name: string, derive: Derive<Context<Ctx>, Added>]
): Derivation<Context<Ctx>, Added> {
  const [name, derive] = parts.length === 1 ? [nameByCode(parts[0]), parts[0]] : parts;
  return { name, derive };
}

/** Gives a middleware function the name that the lockfile shows. */
export function nameMiddleware<Fn extends (...parameters: never[]) => unknown>(name: string, middleware: Fn): Fn {
  names.set(middleware, name);
  return middleware;
}

export function middlewareName(middleware: Middleware): string {
  if (typeof middleware !== 'function') return middleware.name;
  const name = names.get(middleware) ?? nameByCode(middleware);
  names.set(middleware, name);
  return name;
}

/** An import cycle yields `undefined` in a middleware's place, and a guard must never be skipped. */
export function checkMiddleware(value: Middleware<never>): Middleware {
  if (typeof value !== 'function' && typeof value?.derive !== 'function') {
    throw new TypeError('Middleware must be a function, or made with f.middleware().');
  }
  // The `.use` that took it has checked that the context will have what it needs.
  return value as Middleware;
}
