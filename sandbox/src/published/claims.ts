// A published bundle merges the descriptions and annotations of a tool's actions, and only its upload tells them apart.
// The upload is the author's claim, as the annotations in any bundle are. It can reword and relabel the tools that the
// bundle registered, and can add or remove none.
import type { Manifest, ManifestTool } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { PUBLISHED_WARNING } from './warning.ts';

type Annotations = ManifestTool['listing']['annotations'];

const MAX_TOOLS = 5000;
const MAX_DESCRIPTION_CHARS = 65_536;

/** zod would otherwise describe every bad item, and none of those descriptions is used. */
function parseQuietly<Output>(schema: z.ZodType<Output>, claimed: unknown): Output | undefined {
  return schema.validate(claimed) ? schema.parse(claimed) : undefined;
}

/** The length is checked before the items. */
function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.custom<z.input<Item>[]>((list) => Array.isArray(list) && list.length <= MAX_TOOLS).pipe(z.array(item));
}

const uploadedToolsSchema = listOf(
  z.object({
    name: z.string(),
    description: z.string().max(MAX_DESCRIPTION_CHARS).optional(),
    readOnly: z.boolean().optional(),
  }),
);
const lockfileSchema = z.object({
  capabilities: z.object({ tools: z.custom<object>((tools) => Object(tools) === tools) }),
});
const lockedToolsSchema = listOf(
  z.tuple([
    z.string(),
    z.object({
      surface: z.object({ actions: listOf(z.string()) }),
      behavior: z.object({ readOnlyActions: listOf(z.string()), destructiveActions: listOf(z.string()) }),
    }),
  ]),
);

/** By `tool.action`. A tool of one action merged nothing, and is left out. */
function readLockfile(claimed: unknown): Map<string, Annotations> {
  const tools = lockfileSchema.safeParse(claimed).data?.capabilities.tools ?? {};
  const hints = new Map<string, Annotations>();
  for (const [tool, { surface, behavior }] of parseQuietly(lockedToolsSchema, Object.entries(tools)) ?? []) {
    const readOnly = new Set(behavior.readOnlyActions);
    const destructive = new Set(behavior.destructiveActions);
    for (const action of surface.actions.length > 1 ? surface.actions : []) {
      const destructiveHint = destructive.has(action);
      hints.set(`${tool}.${action}`, { readOnlyHint: readOnly.has(action) && !destructiveHint, destructiveHint });
    }
  }
  return hints;
}

function hintsOf(readOnly: boolean | undefined): Annotations {
  if (readOnly === undefined) return undefined;
  return readOnly ? { readOnlyHint: true, destructiveHint: false } : { readOnlyHint: false };
}

/**
 * Gives each action of a published bundle its own description and annotations, from the `tools` and `manifest` fields
 * of its upload. Any other manifest comes back as it is, and a field that is malformed counts as absent.
 */
export function applyUploadClaims(manifest: Manifest, upload: { tools?: unknown; manifest?: unknown }): Manifest {
  if (manifest.warnings?.[0] !== PUBLISHED_WARNING) return manifest;
  const uploaded = new Map(parseQuietly(uploadedToolsSchema, upload.tools)?.map((tool) => [tool.name, tool]));
  const locked = readLockfile(upload.manifest);
  const tools = manifest.tools.map((tool): ManifestTool => {
    const { id, listing } = tool;
    // The upload writes `tool.action` only where there are several actions. A plain name has nothing to add.
    const claim = id === listing.name ? undefined : uploaded.get(id);
    const hints = locked.get(id) ?? hintsOf(claim?.readOnly);
    const annotations = hints ? { ...listing.annotations, ...hints } : listing.annotations;
    return { ...tool, listing: { ...listing, description: claim?.description || listing.description, annotations } };
  });
  return { ...manifest, tools };
}
