// Ids are UUIDv7, so their order is the order of creation and the last one of a page is its cursor.
import * as z from 'zod';

export const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: z.uuid().optional(),
});

export function pageSchema<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; nextCursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

interface PageArgs<Where> {
  where: Where & { id: { lt: string | undefined } };
  orderBy: { id: 'desc' };
  take: number;
}

export async function readPage<Where, Row extends { id: string }>(
  { limit, cursor }: z.infer<typeof pageQuery>,
  where: Where,
  find: (args: PageArgs<Where>) => Promise<Row[]>,
): Promise<{ items: Row[]; nextCursor: string | null }> {
  const rows = await find({ where: { ...where, id: { lt: cursor } }, orderBy: { id: 'desc' }, take: limit + 1 });
  const items = rows.slice(0, limit);
  return { items, nextCursor: rows.length > limit ? (items.at(-1)?.id ?? null) : null };
}
