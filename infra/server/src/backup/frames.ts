// What the frames of a backup hold, described in docs/backup.md.
import * as z from 'zod';

const quotaSchema = z.object({ key: z.string(), startMs: z.number(), endMs: z.number(), count: z.int() });

export const frameSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('rows'),
    table: z.string(),
    columns: z.array(z.string()),
    values: z.array(z.array(z.string().nullable())),
  }),
  z.object({ type: z.literal('unsealed'), tenantId: z.string(), batches: z.array(z.string()) }),
  z.object({ type: z.literal('quotas'), uses: z.array(quotaSchema) }),
]);

export const endSchema = z.object({
  type: z.literal('end'),
  /** Everything that was answered before this is in the backup. */
  time: z.iso.datetime(),
  release: z.string(),
  /** More than one in the middle of a rotation. */
  masterKeyIds: z.array(z.string()),
  migrations: z.array(z.object({ name: z.string(), checksum: z.string() })),
  sequences: z.record(z.string(), z.string()),
  rowCounts: z.record(z.string(), z.int()),
});

export type Frame = z.infer<typeof frameSchema>;
export type End = z.infer<typeof endSchema>;
export type QuotaUse = z.infer<typeof quotaSchema>;
