// Reads keys and checkpoints as docs/audit-format.md describes them, sharing no code with what writes them.
import { createHash, createPublicKey, verify, type KeyObject } from 'node:crypto';
import * as z from 'zod';
import { Fault } from '../../contracts/fault.ts';

/** In the order in which they are signed. */
const checkpointSchema = z.object({
  type: z.literal('checkpoint'),
  format: z.literal(1),
  tenantId: z.string(),
  size: z.int().min(0),
  head: z.string(),
  time: z.string(),
  keyId: z.string(),
  first: z.int().min(1).optional(),
  previous: z.string().optional(),
  since: z.string().optional(),
  until: z.string().optional(),
  signature: z.string(),
});

/** A SIEM may give numbers as text, and a time in its own zone. The signature still decides. */
const keptSchema = checkpointSchema.extend({
  format: z.coerce.number().pipe(z.literal(1)),
  size: z.coerce.number().int().min(0),
  time: z.coerce.date().transform((date) => date.toISOString()),
});

export type Checkpoint = z.infer<typeof checkpointSchema>;
/** By id. */
export type Keys = Map<string, KeyObject>;

const PEM = /-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----/g;
const MAX_DEPTH = 20;

export function parseKeys(text: string, source: string): Keys {
  const advice = 'Get it from /api/v1/audit/key.';
  const entries = [...text.matchAll(PEM)].map(([, body = '']): [string, KeyObject] => {
    const der = Buffer.from(body, 'base64');
    try {
      const key = createPublicKey({ key: der, format: 'der', type: 'spki' });
      if (key.asymmetricKeyType !== 'ed25519') throw new Error('another type of key');
      return [createHash('sha256').update(der).digest('hex').slice(0, 16), key];
    } catch (cause) {
      throw new Fault('bad_request', `${source} holds a key that is damaged, or is not Ed25519. ${advice}`, { cause });
    }
  });
  if (entries.length === 0) throw new Fault('bad_request', `${source} holds no public key as PEM, in UTF-8. ${advice}`);
  return new Map(entries);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Nothing unless the line is exactly a checkpoint, with no field that its signature leaves out. */
export function parseCheckpoint(line: string): Checkpoint | undefined {
  const { data } = checkpointSchema.safeParse(parseJson(line));
  return JSON.stringify(data) === line ? data : undefined;
}

function findIn(value: unknown, depth: number): Checkpoint[] {
  if (depth > MAX_DEPTH) return [];
  if (typeof value === 'string') {
    // A syslog line has its header in front.
    const json = value.includes('checkpoint') && parseJson(value.slice(value.indexOf('{')));
    return typeof json === 'object' ? findIn(json, depth + 1) : [];
  }
  // An event holds what callers sent, which may be made to look like a checkpoint.
  if (typeof value !== 'object' || value === null || ('seq' in value && 'hash' in value)) return [];
  // OCSF repeats some of that beside the event.
  if ('unmapped' in value) return findIn(value.unmapped, depth + 1);
  const { data } = keptSchema.safeParse(value);
  return data ? [data] : Object.values(value).flatMap((inner) => findIn(inner, depth + 1));
}

/** Finds checkpoints in what a sink gives back: JSON or lines, in any envelope, with fields added or reordered. */
export function findCheckpoints(text: string): Checkpoint[] {
  return findIn(parseJson(text) ?? text.split('\n'), 0);
}

/** Says what is wrong with its signature, if anything is. */
export function checkSignature({ signature, ...stated }: Checkpoint, keys: Keys): string | undefined {
  const key = keys.get(stated.keyId);
  if (!key) {
    return `is signed with another key, ${stated.keyId}, than the one given, ${[...keys.keys()].join(' or ')}`;
  }
  return isSignedBy(key, JSON.stringify(stated).slice(0, -1), signature) ? undefined : 'does not match its signature';
}

export function isSignedBy(key: KeyObject, text: string, signature: string): boolean {
  const bytes = Buffer.from(signature, 'base64');
  return verify(null, Buffer.from(text), key, bytes) && bytes.toString('base64') === signature;
}
