import * as z from 'zod';

/** Some clients hide every tool of a server when one name falls outside this pattern. */
const LISTED_NAME = /^[A-Za-z0-9_-]{1,64}$/;

const objectSchema = z.looseObject({ type: z.literal('object') });

const listedToolSchema = z.object({
  name: z.string().regex(LISTED_NAME, 'must be 1 to 64 letters, digits, "_" or "-"'),
  title: z.string().optional(),
  description: z.string().optional(),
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
});

const manifestToolSchema = z.object({
  /** The name as the author wrote it, such as `billing.void`. Calls may use it in place of the listed one. */
  id: z.string().regex(/^[A-Za-z0-9_.-]{1,64}$/, 'must be 1 to 64 letters, digits, ".", "_" or "-"'),
  /** The tool's entry in `tools/list`. */
  listing: listedToolSchema,
});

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
  tools: z
    .array(manifestToolSchema)
    .max(5000)
    .superRefine((tools, context) => {
      const taken = new Set<string>();
      for (const { id, listing } of tools) {
        for (const name of new Set([id, listing.name])) {
          if (taken.has(name)) context.addIssue({ code: 'custom', message: `two tools answer to "${name}"` });
          taken.add(name);
        }
      }
    }),
  credentials: z.record(z.string(), manifestCredentialSchema),
});

/** See {@link manifestSchema}. */
export type Manifest = z.infer<typeof manifestSchema>;
/** One tool of a {@link Manifest}. */
export type ManifestTool = z.infer<typeof manifestToolSchema>;
