import * as z from 'zod';

const DAY_MS = 86_400_000;

export const rateLimitSchema = z.strictObject({
  limit: z.int().min(1).max(1_000_000_000),
  windowMs: z
    .int()
    .min(1)
    .max(31 * DAY_MS),
});
