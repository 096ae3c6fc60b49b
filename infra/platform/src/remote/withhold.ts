import { canonicalJson, type Manifest, type ManifestTool } from '@fusegate/sdk/contracts';

/** What a call of a tool relies on. Grants and approvals go by its hints. */
function termsOf({ upstreamName, listing: { inputSchema, outputSchema, annotations } }: ManifestTool): string {
  const { readOnlyHint = false, destructiveHint = true } = annotations ?? {};
  return canonicalJson({ upstreamName, inputSchema, outputSchema, readOnlyHint, destructiveHint });
}

/**
 * The approved manifest, without the tools that the upstream no longer offers on the approved terms. Until a new URL
 * has answered nothing is `seen`, and it has none.
 */
export function withhold(approved: Manifest, seen: Manifest | undefined): Manifest {
  const terms = new Map(seen?.tools.map((tool) => [tool.id, termsOf(tool)]));
  return { ...approved, tools: approved.tools.filter((tool) => terms.get(tool.id) === termsOf(tool)) };
}
