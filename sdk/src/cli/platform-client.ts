// The CLI's two requests. The token goes to the configured URL and nowhere else: a redirect is reported, not followed.
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import type { Bundle } from '../bundler/bundle.ts';
import {
  deployReplySchema,
  MAX_PACKED_SOURCE_MAP_CHARS,
  tokenInfoSchema,
  type DeployRequest,
} from '../contracts/deploy.ts';
import { Fault } from '../contracts/fault.ts';
import { MAX_SOURCE_MAP_BYTES, type SourceMap } from '../contracts/source-map.ts';
import { maskToken, parseServerId } from './settings.ts';
import type { Shell } from './shell.ts';

export interface Platform {
  url: string;
  token: string;
}

// A newer server may know statuses that this CLI does not.
const replySchema = deployReplySchema
  .pick({ server_name: true, url: true })
  .extend({ status: z.string(), warnings: z.array(z.string()).default([]) });

const failureSchema = z.object({ message: z.string(), violations: z.array(z.string()).default([]) });

export function warnIfInsecure(shell: Shell, url: string): void {
  const { protocol, hostname } = new URL(url);
  if (protocol === 'http:' && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) {
    shell.warn(`${url} is not encrypted, so the token can be read on the way. Use https:, or pass --allow-insecure.`);
  }
}

/** The server that a deploy token belongs to. */
export async function fetchServer(platform: Platform): Promise<{ id: string; name: string }> {
  const schema = tokenInfoSchema.partial({ server_name: true });
  const info = await request(platform, { path: '/token/info', timeoutMs: 5000, schema });
  return { id: parseServerId(info.server_id), name: info.server_name ?? info.server_id };
}

export function uploadBundle(
  platform: Platform,
  serverId: string,
  { script, hash, sizeBytes, sourceMap }: Bundle,
): Promise<z.infer<typeof replySchema>> {
  const upload: DeployRequest = {
    bundle: gzipSync(script).toString('base64'),
    hash,
    raw_size: sizeBytes,
    source_map: packSourceMap(sourceMap),
  };
  // The server finds the tools by booting the bundle, and would not believe a list.
  const body = JSON.stringify({ ...upload, tools: [] });
  return request(platform, { path: `/servers/${serverId}/deploy`, body, timeoutMs: 60_000, schema: replySchema });
}

/** A map only improves messages, so one over the limits does not stop a deploy. */
function packSourceMap(sourceMap: SourceMap): string | undefined {
  const json = Buffer.from(JSON.stringify(sourceMap));
  if (json.length > MAX_SOURCE_MAP_BYTES) return undefined;
  const packed = gzipSync(json).toString('base64');
  return packed.length > MAX_PACKED_SOURCE_MAP_CHARS ? undefined : packed;
}

async function request<Reply>(
  { url, token }: Platform,
  { path, body, timeoutMs, schema }: { path: string; body?: string; timeoutMs: number; schema: z.ZodType<Reply> },
): Promise<Reply> {
  let response: Response;
  let text: string;
  try {
    response = await fetch(url + path, {
      ...(body !== undefined && { method: 'POST', body }),
      headers: {
        authorization: `Bearer ${token}`,
        accept: 'application/json',
        ...(body !== undefined && { 'content-type': 'application/json' }),
      },
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs),
    });
    text = await response.text();
  } catch (error) {
    throw unreachable(url, error);
  }

  const json = parseJson(text);
  if (!response.ok) {
    const fault = refusal(url, response, json);
    throw new Fault(fault.code, fault.message.replaceAll(token, maskToken(token)));
  }
  const reply = schema.safeParse(json);
  if (reply.success) return reply.data;
  throw new Fault('bad_setting', `${url} did not answer as Fusegate does. Check the URL with "mcpfusion remote".`);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // A proxy's error page. The status alone then says what happened.
    return undefined;
  }
}

function unreachable(url: string, error: unknown): Fault {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const reason = cause instanceof Error ? cause.message || cause.name : String(cause);
  return new Fault(
    'unavailable',
    `No answer from ${url} (${reason}). Check that Fusegate runs there, or set its URL with "mcpfusion remote URL".`,
    { cause },
  );
}

function refusal(url: string, { status, headers }: Response, json: unknown): Fault {
  if (status >= 300 && status < 400) {
    return new Fault(
      'bad_setting',
      `${url} redirects to ${headers.get('location') ?? 'another address'}, and the token is never sent along a ` +
        'redirect. Set the final URL with "mcpfusion remote URL".',
    );
  }
  if (status === 401) {
    return new Fault(
      'unauthenticated',
      'The token was refused: it is wrong, expired, revoked or not a deploy token. ' +
        'See which is in use with "mcpfusion token".',
    );
  }
  const failure = failureSchema.safeParse(json).data;
  if (status === 403) {
    return new Fault(
      'forbidden',
      `The token may not deploy to this server.${failure ? ` ${failure.message}` : ''}\n` +
        'Save the deploy token of the right server with "mcpfusion token TOKEN", which also sets its id.',
    );
  }
  if (status === 404) {
    return new Fault('not_found', `${url} knows no such server. Check the URL and the id with "mcpfusion remote".`);
  }
  if (!failure) return new Fault('unavailable', `${url} answered with HTTP ${status} and gave no reason.`);
  const message = [failure.message, ...failure.violations.map((violation) => `  - ${violation}`)].join('\n');
  return new Fault(status === 422 ? 'bundle_rejected' : 'bad_request', message);
}
