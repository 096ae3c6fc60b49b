import * as z from 'zod';

/** Some clients hide every tool of a server when one name falls outside this pattern. */
const LISTED_NAME = /^[A-Za-z0-9_-]{1,64}$/;

const objectSchema = z.looseObject({ type: z.literal('object') });

/** The name as the author wrote it, such as `billing.void`. Calls and grants may use it in place of the listed one. */
const idSchema = z.string().regex(/^[A-Za-z0-9_.-]{1,64}$/, 'must be 1 to 64 letters, digits, ".", "_" or "-"');

const listingSchema = z.object({
  name: z.string().regex(LISTED_NAME, 'must be 1 to 64 letters, digits, "_" or "-"'),
  title: z.string().optional(),
  description: z.string().optional(),
  icons: z.array(z.looseObject({ src: z.string() })).optional(),
});

/** A remote server's resources keep their names, which are often those of files. */
const resourceListingSchema = listingSchema.extend({
  name: z.string().regex(/^\P{Cc}{1,256}$/u, 'must be 1 to 256 characters, with no control character'),
  mimeType: z.string().optional(),
});

/** What a remote server calls it, where that differs from its id. */
const upstreamNameSchema = z.string().max(256).optional();

const listedToolSchema = listingSchema.extend({
  inputSchema: objectSchema,
  outputSchema: objectSchema.optional(),
  annotations: z
    .looseObject({
      title: z.string().optional(),
      readOnlyHint: z.boolean().optional(),
      destructiveHint: z.boolean().optional(),
      idempotentHint: z.boolean().optional(),
      openWorldHint: z.boolean().optional(),
    })
    .optional(),
  execution: z.object({ taskSupport: z.enum(['forbidden', 'optional', 'required']).optional() }).optional(),
});

const names = z.array(z.string());

const viewSchema = z.object({
  name: z.string(),
  /** One item as it leaves, in JSON Schema. Labels are in `rules`, not here. Absent when nothing is stripped. */
  schema: z.record(z.string(), z.unknown()).optional(),
  /** The author turned off validation and stripping. */
  unchecked: z.literal(true).optional(),
  /** The rules that are known before a call, labels included. */
  rules: names.optional(),
  hidden: names.optional(),
  redacted: names.optional(),
  maxItems: z.number().optional(),
  maxNestedItems: z.number().optional(),
  /** What it computes per call: `ui`, `collectionUi`, `rules`, `collectionRules`, `suggest`, `collectionSuggest`. */
  callbacks: names.optional(),
  /** The connector's tools that its suggestion callbacks name in their source. */
  suggests: names.optional(),
});

/**
 * How an entry acts, beyond what its listing shows. It is for people and for comparing two manifests; no host enforces
 * it. Whatever is empty or off is absent.
 */
const behaviorSchema = z.object({
  tags: names.optional(),
  /** In the order of running: global, router, own. The built-ins' names include their limits. */
  middleware: names.optional(),
  /** Embedded Presenters of every depth are listed flat, by their dotted key. */
  presenter: viewSchema.extend({ embeds: z.array(viewSchema.extend({ key: z.string() })).optional() }).optional(),
  maxEgressBytes: z.number().optional(),
  concurrency: z.object({ maxActive: z.number(), maxQueue: z.number() }).optional(),
  cacheControl: z.enum(['immutable', 'no-store']).optional(),
  invalidates: names.optional(),
  /** The event that a successful call sends to the state machine. */
  event: z.string().optional(),
  /** The backend request of a `.proxy` tool, such as `POST invoices/:id/void`. */
  proxy: z.string().optional(),
  /** The arguments that can be completed. */
  completes: names.optional(),
});

const manifestToolSchema = z.object({
  id: idSchema,
  upstreamName: upstreamNameSchema,
  /** The tool's entry in `tools/list`. */
  listing: listedToolSchema,
  /** The states of the connector's state machine in which it is offered. Absent when it always is. */
  states: z.array(z.string()).optional(),
  behavior: behaviorSchema.optional(),
});

const promptArgumentSchema = z.object({
  name: z.string(),
  title: z.string().optional(),
  description: z.string().optional(),
  required: z.boolean().optional(),
});

const manifestPromptSchema = z.object({
  id: idSchema,
  upstreamName: upstreamNameSchema,
  listing: listingSchema.extend({ arguments: z.array(promptArgumentSchema).optional() }),
  behavior: behaviorSchema.optional(),
});

const manifestResourceSchema = z.object({
  id: idSchema,
  listing: resourceListingSchema.extend({ uri: z.string().max(2048) }),
  behavior: behaviorSchema.optional(),
});

const manifestTemplateSchema = z.object({
  id: idSchema,
  listing: resourceListingSchema.extend({ uriTemplate: z.string().max(2048) }),
  behavior: behaviorSchema.optional(),
});

function listOf<Item extends z.ZodType<{ id: string; listing: { name: string } }>>(
  kind: string,
  item: Item,
): z.ZodArray<Item> {
  return z
    .array(item)
    .max(5000)
    .superRefine((items, context) => {
      const taken = new Set<string>();
      for (const { id, listing } of items) {
        for (const name of new Set([id, listing.name])) {
          if (taken.has(name)) context.addIssue({ code: 'custom', message: `two ${kind} answer to "${name}"` });
          taken.add(name);
        }
      }
    });
}

const manifestCredentialSchema = z.object({
  label: z.string().optional(),
  description: z.string().optional(),
  type: z.string().optional(),
  required: z.boolean(),
  /** A sensitive value is masked wherever it turns up in a result. */
  sensitive: z.boolean(),
});

/** What a connector offers. The platform derives it by booting the bundle, and trusts no other copy. */
export const manifestSchema = z.object({
  name: z.string().min(1).max(200),
  version: z.string().min(1).max(100),
  instructions: z.string().optional(),
  tools: listOf('tools', manifestToolSchema),
  prompts: listOf('prompts', manifestPromptSchema).optional(),
  resources: listOf('resources', manifestResourceSchema).optional(),
  resourceTemplates: listOf('resource templates', manifestTemplateSchema).optional(),
  fsm: z
    .object({
      initial: z.string(),
      /** The next state, by state and then by event. */
      transitions: z.record(z.string(), z.record(z.string(), z.string())).optional(),
    })
    .optional(),
  /** What the author should hear at deploy. */
  warnings: z.array(z.string().max(1000)).max(100).optional(),
  credentials: z.record(z.string(), manifestCredentialSchema),
});

/** See {@link manifestSchema}. */
export type Manifest = z.infer<typeof manifestSchema>;
/** One tool of a {@link Manifest}. */
export type ManifestTool = z.infer<typeof manifestToolSchema>;
/** How a tool, prompt or resource of a {@link Manifest} acts. */
export type Behavior = z.infer<typeof behaviorSchema>;
/** A Presenter, as a {@link Behavior} records it. */
export type PresenterBehavior = NonNullable<Behavior['presenter']>;

/** The manifest of a stored deployment. */
export function readManifest({ manifest }: { manifest: string }): Manifest {
  return manifestSchema.parse(JSON.parse(manifest));
}
