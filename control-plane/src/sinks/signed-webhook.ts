// Sends one message as Standard Webhooks describes. Trying again is the caller's, with the same `id`.
import { createHmac, randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { Destination, Failure } from './channel.ts';
import { post } from './post.ts';

const PREFIX = 'whsec_';
const base64Schema = z.base64().min(1);

export function createWebhookSecret(): string {
  return PREFIX + randomBytes(32).toString('base64');
}

/** As the reference libraries read a secret. What they cannot read is taken as raw bytes. */
function keyOf(secret: string): Buffer {
  const encoded = secret.startsWith(PREFIX) ? secret.slice(PREFIX.length) : secret;
  return base64Schema.safeParse(encoded).success ? Buffer.from(encoded, 'base64') : Buffer.from(secret);
}

/** `token` is the signing secret, and `id` holds no full stop. Resolves with nothing when the answer is 2xx. */
export async function sendWebhook(
  destination: Destination & { token: string },
  { id, json }: { id: string; json: string },
): Promise<Failure | undefined> {
  const body = Buffer.from(json);
  const timestamp = String(Math.floor(destination.now() / 1000));
  const signature = createHmac('sha256', keyOf(destination.token)).update(`${id}.${timestamp}.`).update(body);
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature.digest('base64')}`,
  };
  const { status, failure } = await post(destination, { headers, body });
  return failure && status === 410 ? { ...failure, cause: 'gone' } : failure;
}
