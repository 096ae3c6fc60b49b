// Only one process can open the embedded database. That process leaves here what `fusegate keys` and
// `fusegate doctor` would ask it. The file holds no secret, and no start depends on it.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Database } from '@fusegate/prisma';
import * as z from 'zod';
import { writeDurably } from './files.ts';
import { lockKeyState } from './state.ts';

const STATUS_FILE = 'status.json';
const timeSchema = z.iso.datetime().transform((text) => new Date(text));

const statusSchema = z.object({
  levels: z.object({ level: z.int(), oldestLevel: z.int() }),
  keys: z.object({
    currentId: z.string(),
    former: z.array(
      z.object({
        id: z.string(),
        replacedAt: timeSchema,
        reencryptedAt: timeSchema.nullable(),
        retiredAt: timeSchema.nullable(),
      }),
    ),
  }),
  /** Why the rotation that has just run did not finish. */
  problem: z.string().optional(),
});

export type Status = z.output<typeof statusSchema>;

export async function writeStatus(db: Database, dataDir: string, problem?: string): Promise<void> {
  const { currentId, former } = await lockKeyState(db.unscoped);
  const [levels] = await db.unscoped.$queryRaw<[Status['levels']]>`
    SELECT count(finished_at)::int AS level, oldest_schema_level() AS "oldestLevel" FROM _prisma_migrations`;
  const keys = { currentId, former: former.map(({ argumentsKey: _encrypted, ...key }) => key) };
  await writeDurably(join(dataDir, STATUS_FILE), JSON.stringify({ levels, keys, problem } satisfies Status));
}

/** Nothing before the first start, or if the file is damaged: the next start writes it again. */
export async function readStatus(dataDir: string): Promise<Status | undefined> {
  const path = join(dataDir, STATUS_FILE);
  if (!existsSync(path)) return undefined;
  const text = await readFile(path, 'utf8');
  return Promise.try(() => statusSchema.parse(JSON.parse(text))).catch(() => undefined);
}
