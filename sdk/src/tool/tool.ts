import type { Principal } from '../contracts/connector.ts';
import type { ManifestTool } from '../contracts/manifest.ts';
import type { ToolResponse } from '../response/response.ts';
import { toInputSchema, type Parameter } from './parameters.ts';

/** A handler's `ctx`: what `contextFactory` gave, and who is calling. Each call has its own. */
export type Context<Ctx = void> = ([Ctx] extends [void] ? unknown : Ctx) & { principal: Principal };

/** Everything that an author said about one tool, as plain data. */
export interface ToolSpec {
  /** `tool` or `tool.action`. */
  id: string;
  verb: 'query' | 'mutation' | 'action';
  description?: string;
  instructions?: string;
  parameters: readonly Parameter[];
  maxEgressBytes?: number;
  presenter?: { make(data: unknown, ctx: unknown): ToolResponse };
  handler(input: unknown, ctx: unknown): unknown;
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
}

const VERBS = {
  query: { suffix: ' [READ-ONLY]', annotations: { readOnlyHint: true, destructiveHint: false } },
  mutation: { suffix: ' [DESTRUCTIVE]', annotations: { destructiveHint: true } },
  action: { suffix: '', annotations: { destructiveHint: false } },
};

/** Some clients refuse a dot in a tool's name. */
export function listedName(id: string): string {
  return id.replace('.', '_');
}

export function describeTool({ id, verb, description = id, instructions, parameters }: ToolSpec): ManifestTool {
  const { suffix, annotations } = VERBS[verb];
  return {
    id,
    listing: {
      name: listedName(id),
      description: `${instructions ? `[INSTRUCTIONS] ${instructions}\n\n` : ''}${description}${suffix}`,
      inputSchema: toInputSchema(parameters),
      annotations: { ...annotations },
    },
  };
}
