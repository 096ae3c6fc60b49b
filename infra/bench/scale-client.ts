import { request } from 'undici';
import type { Job } from './wrk.ts';

export interface Callee {
  url: string;
  token: string;
}

/** Throws unless the answer holds the expected text. */
export async function ask({ url, token }: Callee, { method, params, expected }: Job): Promise<void> {
  const { statusCode, body } = await request(url, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  const text = await body.text();
  if (!text.includes(expected)) throw new Error(`Expected ${expected}, got HTTP ${statusCode}: ${text.slice(0, 300)}`);
}
