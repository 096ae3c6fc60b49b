import * as z from 'zod';
import { SEVERITIES } from './diff-rules.ts';

/** The 1.5 MB gate, on the uncompressed script. */
export const MAX_BUNDLE_BYTES = 1_536_000;

/** The limit on `source_map`, in characters of base64. The CLI leaves out a map that is longer. */
export const MAX_PACKED_SOURCE_MAP_CHARS = 3_000_000;

/** A commit's id. The suffix says that the working tree differed from it. */
export const commitSchema = z.string().regex(/^[0-9a-f]{7,64}(-dirty)?$/, 'must be 7 to 64 lowercase hex digits');

/** How many changes to a contract there are of each class. */
export const countsSchema = z.record(z.enum(SEVERITIES), z.int());

/** The body of `POST /servers/{id}/deploy`. Other fields are ignored. */
export const deployRequestSchema = z.object({
  bundle: z.base64().describe('Base64 of the gzip of the UTF-8 script'),
  hash: z
    .string()
    .regex(/^[0-9a-f]{64}$/, 'must be 64 lowercase hex digits')
    .describe('SHA-256 of the uncompressed script'),
  commit: commitSchema.optional(),
  tools: z.unknown().optional().describe('Read only for bundles of the published CLI, which say less of themselves'),
  manifest: z.unknown().optional().describe('Likewise'),
  raw_size: z.int().nonnegative().describe('Length in bytes of the uncompressed script'),
  source_map: z
    .base64()
    .max(MAX_PACKED_SOURCE_MAP_CHARS)
    .optional()
    .describe("Base64 of the gzip of the script's source map, without its sources' content"),
});

/** The answer to an accepted deploy. */
export const deployReplySchema = z.object({
  status: z.enum(['deployed', 'restored', 'held']),
  deployment_id: z.string(),
  server_id: z.string(),
  server_name: z.string(),
  url: z.string(),
  message: z.string(),
  changes: countsSchema.optional(),
  warnings: z.array(z.string()),
});

/** The answer of `GET /token/info`. */
export const tokenInfoSchema = z.object({ server_id: z.string(), server_name: z.string() });

/** See {@link deployRequestSchema}. */
export type DeployRequest = z.infer<typeof deployRequestSchema>;
/** See {@link deployReplySchema}. */
export type DeployReply = z.infer<typeof deployReplySchema>;
