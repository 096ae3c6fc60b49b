import type { ManifestTool } from '../contracts/manifest.ts';
import type { Middleware } from '../middleware/middleware.ts';
import type { Model } from '../model/define-model.ts';
import type { Presenter } from '../presenter/presenter.ts';
import { compact } from '../values.ts';
import { listedName } from './names.ts';
import { toInputSchema, type Parameter, type ParameterType } from './parameters.ts';
import { compilePipeline, type Pipeline } from './pipeline.ts';
import type { ServerScope } from './run.ts';
import type { Arguments } from './validation.ts';

type Listing = ManifestTool['listing'];

/** MCP's hints about a tool. `readOnlyHint` and `destructiveHint` also decide how it is run and who may call it. */
export type Annotations = NonNullable<Listing['annotations']>;

/** Everything that an author said about one tool, as plain data. */
export interface ToolSpec {
  /** `tool` or `tool.action`. */
  id: string;
  annotations: Annotations;
  title?: string;
  description?: string;
  instructions?: string;
  icons?: Listing['icons'];
  tags: readonly string[];
  parameters: readonly Parameter[];
  /** Those that `fromModel` took parameters from. */
  models: readonly Model<unknown>[];
  /** The router's, then the tool's own. */
  middleware: readonly Middleware[];
  concurrency?: { maxActive: number; maxQueue: number };
  maxEgressBytes?: number;
  presenter?: Presenter;
  output?: ParameterType;
  cacheControl?: 'immutable' | 'no-store';
  invalidates: readonly string[];
  binding?: { states: string[]; event: string | undefined };
  proxy?: string;
  handler: (input: Arguments, ctx: object) => unknown;
}

/** A finished tool, ready to be registered. */
export class Tool {
  readonly spec: Readonly<ToolSpec>;

  constructor(spec: ToolSpec) {
    this.spec = Object.freeze(spec);
  }

  /** The name as it was written, such as `billing.void_invoice`. */
  getName(): string {
    return this.spec.id;
  }

  /** Gives the tool's listing, and as `execute` its whole chain of middleware and handler, compiled to one closure. */
  buildToolDefinition(server: ServerScope = {}): Listing & { execute: Pipeline } {
    const { id, annotations, title, description = id, instructions, icons, output, cacheControl } = this.spec;
    const parts = [
      instructions && `[INSTRUCTIONS] ${instructions}\n\n`,
      description,
      annotations.readOnlyHint && ' [READ-ONLY]',
      annotations.destructiveHint && ' [DESTRUCTIVE]',
      cacheControl && ` [Cache-Control: ${cacheControl}]`,
    ];
    return {
      name: listedName(id),
      description: parts.filter(Boolean).join(''),
      inputSchema: toInputSchema(this.spec.parameters),
      annotations: { ...annotations },
      ...compact({ title, icons, outputSchema: output && { ...output.schema, type: 'object' as const } }),
      execute: compilePipeline(this.spec, server),
    };
  }
}
