import { defineMiddleware, type Derivation, type Derived } from './middleware/middleware.ts';
import { definePresenter, type ItemOf, type PresenterConfig } from './presenter/define-presenter.ts';
import type { Presenter } from './presenter/presenter.ts';
import type { SchemaSource } from './presenter/schema.ts';
import type { PromptArguments } from './prompt/arguments.ts';
import { PromptBuilder } from './prompt/builder.ts';
import { createPrompt, type Prompt, type PromptConfig } from './prompt/prompt.ts';
import { defineResource, type Resource, type ResourceConfig } from './resource/resource.ts';
import { ToolError } from './response/tool-error.ts';
import { StateMachine, type FsmConfig } from './state/fsm.ts';
import { ToolBuilder } from './tool/builder.ts';
import type { Context } from './tool/context.ts';
import { ToolRegistry } from './tool/registry.ts';
import { Router } from './tool/router.ts';
import type { Arguments } from './tool/validation.ts';

type DeriveFn<Ctx, Result> = (ctx: Context<Ctx>, args: Arguments) => Result;

/** The start of every chain. A tool's name is `tool` or `tool.action`. */
export interface Fusion<Ctx> {
  /** A tool that only reads. */
  query(name: string): ToolBuilder<Context<Ctx>>;
  /** A destructive tool. Its calls run one at a time. */
  mutation(name: string): ToolBuilder<Context<Ctx>>;
  /** A tool that is neither read-only nor destructive. */
  action(name: string): ToolBuilder<Context<Ctx>>;
  /** Tools under one prefix, which inherit its middleware and tags. */
  router(prefix: string): Router<Context<Ctx>>;
  /** Middleware that returns what it adds to the context. To refuse a call, throw or return an error. */
  middleware<Result>(derive: DeriveFn<Ctx, Result>): Derivation<Context<Ctx>, Derived<Awaited<Result>>>;
  /** The same, with a name for the lockfile. */
  middleware<Result>(name: string, derive: DeriveFn<Ctx, Result>): Derivation<Context<Ctx>, Derived<Awaited<Result>>>;
  presenter<Source extends SchemaSource>(
    config: PresenterConfig<Source, Context<Ctx>>,
  ): Presenter<ItemOf<Source>, Context<Ctx>>;
  prompt(name: string): PromptBuilder<Context<Ctx>>;
  prompt<const Declared = PromptArguments>(name: string, config: PromptConfig<Context<Ctx>, Declared>): Prompt;
  resource(name: string, config: ResourceConfig<Context<Ctx>>): Resource;
  fsm(config: FsmConfig): StateMachine;
  /** An error that tells the agent how to recover. Return it or throw it. */
  error(code: string, message: string): ToolError;
  registry(): ToolRegistry<Ctx>;
}

function prompt<Ctx>(name: string): PromptBuilder<Ctx>;
function prompt<Ctx, Declared>(name: string, config: PromptConfig<Ctx, Declared>): Prompt;
function prompt<Ctx, Declared>(name: string, config?: PromptConfig<Ctx, Declared>): unknown {
  return config ? createPrompt(name, config) : new PromptBuilder(name);
}

/** `Ctx` is what the server's `contextFactory` gives each call. */
export function initMCPFusion<Ctx = void>(): Fusion<Ctx> {
  return {
    query: (name) => new ToolBuilder(name, 'query'),
    mutation: (name) => new ToolBuilder(name, 'mutation'),
    action: (name) => new ToolBuilder(name, 'action'),
    router: (prefix) => new Router(prefix),
    // The two differ only in how they infer the added fields.
    middleware: defineMiddleware as Fusion<Ctx>['middleware'],
    presenter: definePresenter,
    prompt,
    resource: defineResource,
    fsm: (config) => new StateMachine(config),
    error: (code, message) => new ToolError(code, message),
    registry: () => new ToolRegistry(),
  };
}
