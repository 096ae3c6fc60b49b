// The record that a restore leaves, as docs/audit-format.md describes it. Anyone who can write to the database can add
// a record to a chain, so only a break with a good signature of its own excuses anything.
import * as z from 'zod';
import { isSignedBy, parseJson, type Keys } from './checkpoints.ts';

const SIGNED = /^(.*),"signature":"([^"]*)","seq":\d+$/s;

const statedSchema = z.object({
  time: z.iso.datetime(),
  tenantId: z.string(),
  backupTime: z.iso.datetime(),
  tokens: z.enum(['kept', 'revoked']),
  afterSeq: z.int(),
  afterHash: z.string(),
  keyId: z.string().regex(/^[0-9a-f]{16}$/),
});

export interface Break extends z.infer<typeof statedSchema> {
  /** False when its key was not given, as happens once that key is retired. */
  isChecked: boolean;
  /** How far a witness saw the lost history go. */
  lostThroughSeq?: number;
}

/** Takes a record up to its hash. Gives nothing when it is malformed, or its signature is wrong. */
export function readBreak(record: string, keys: Keys): Break | undefined {
  const [, signed = '', signature = ''] = SIGNED.exec(record) ?? [];
  const { data: stated } = statedSchema.safeParse(parseJson(`${signed}}`));
  if (!stated) return undefined;
  const key = keys.get(stated.keyId);
  return key && !isSignedBy(key, signed, signature) ? undefined : { ...stated, isChecked: !!key };
}
