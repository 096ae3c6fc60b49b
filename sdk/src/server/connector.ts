import type { Connector } from '../contracts/connector.ts';
import { toolError } from '../response/tool-error.ts';
import { compilePipeline, type ContextFactory, type Pipeline } from '../tool/pipeline.ts';
import type { ToolRegistry } from '../tool/registry.ts';
import { describeTool, listedName } from '../tool/tool.ts';
import { defineCredentials, describeCredentials, type Credential } from './credentials.ts';

/** What makes a registry a connector. */
export interface ServerOptions<Ctx = void> {
  name: string;
  /** `1.0.0` unless set. */
  version?: string;
  registry: ToolRegistry<Ctx>;
  credentials?: Record<string, Credential>;
  /** Runs for each call whose arguments are valid. Its fields are copied into that call's `ctx`. */
  contextFactory?: ContextFactory<NoInfer<Ctx>>;
}

/** Compiles a registry to the one object that every way of serving it uses. */
export function compileConnector<Ctx>(options: ServerOptions<Ctx>): Connector {
  const { name, version = '1.0.0', registry, credentials = {}, contextFactory } = options;
  const specs = registry.freeze().map((tool) => tool.spec);
  const pipelines = new Map<string, Pipeline>();
  for (const spec of specs) {
    const pipeline = compilePipeline(spec, contextFactory);
    pipelines.set(spec.id, pipeline).set(listedName(spec.id), pipeline);
  }

  return {
    manifest: {
      name,
      version,
      tools: specs.map(describeTool),
      credentials: describeCredentials(defineCredentials(credentials)),
    },
    handle: (call) =>
      Promise.resolve(
        call.method === 'tools/call'
          ? (pipelines.get(call.params.name) ?? unknownTool)(call)
          : { error: { code: -32601, message: 'Method not found' } },
      ),
  };
}

/** It names no other tool, since the caller may not be allowed to know of them all. */
const unknownTool: Pipeline = ({ params }) =>
  toolError('UNKNOWN_TOOL', {
    message: `There is no tool named "${params.name.slice(0, 64)}".`,
    suggestion: 'List the tools and call one of those.',
  });
