import { ToolError } from './response/tool-error.ts';
import { ToolBuilder } from './tool/builder.ts';
import { ToolRegistry } from './tool/registry.ts';
import type { Context } from './tool/tool.ts';

/** The start of every chain. A tool's name is `tool` or `tool.action`. */
export interface Fusion<Ctx> {
  /** A tool that only reads. */
  query(name: string): ToolBuilder<Context<Ctx>>;
  /** A destructive tool. Its calls run one at a time. */
  mutation(name: string): ToolBuilder<Context<Ctx>>;
  /** A tool that is neither read-only nor destructive. */
  action(name: string): ToolBuilder<Context<Ctx>>;
  /** An error that tells the agent how to recover. Return it or throw it. */
  error(code: string, message: string): ToolError;
  registry(): ToolRegistry<Ctx>;
}

/** `Ctx` is what the server's `contextFactory` gives each call. */
export function initMCPFusion<Ctx = void>(): Fusion<Ctx> {
  return {
    query: (name) => new ToolBuilder(name, 'query'),
    mutation: (name) => new ToolBuilder(name, 'mutation'),
    action: (name) => new ToolBuilder(name, 'action'),
    error: (code, message) => new ToolError(code, message),
    registry: () => new ToolRegistry(),
  };
}
