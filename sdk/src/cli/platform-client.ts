// The CLI's requests. The token goes to the configured URL and nowhere else: a redirect is reported, not followed.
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
import { explainDeploy, failureSchema, refusal, unreachable } from './refusals.ts';
import { maskToken, parseServerId } from './settings.ts';
import type { Shell } from './shell.ts';

export interface Platform {
  url: string;
  token: string;
  /** Of a sign-in: gives the token that follows an expired one. */
  renew?: () => Promise<string | undefined>;
}

export interface Sending {
  /** By default GET, or POST with a body. */
  method?: string;
  body?: object;
  /** In place of the deadline of 30 seconds. */
  signal?: AbortSignal;
  /** Words a refusal in place of the server. */
  explain?: typeof explainDeploy;
}

// A newer server may know statuses that this CLI does not.
const replySchema = deployReplySchema
  .partial()
  .required({ server_name: true, url: true })
  .extend({ status: z.string(), warnings: z.array(z.string()).default([]) });

export function warnIfInsecure(shell: Shell, url: string): void {
  const { protocol, hostname } = new URL(url);
  if (protocol === 'http:' && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) {
    shell.warn(`${url} is not encrypted, so the token can be read on the way. Use https:, or pass --allow-insecure.`);
  }
}

/** The server that a deploy token belongs to. */
export async function fetchServer(platform: Platform): Promise<{ id: string; name: string }> {
  const schema = tokenInfoSchema.partial({ server_name: true });
  const response = await send(platform, '/token/info', { signal: AbortSignal.timeout(5000), explain: explainDeploy });
  const info = await readReply(platform, response, schema);
  return { id: parseServerId(info.server_id), name: info.server_name ?? info.server_id };
}

export async function uploadBundle(
  platform: Platform,
  serverId: string,
  { script, hash, sizeBytes, sourceMap, commit }: Bundle & { commit: string | undefined },
): Promise<z.infer<typeof replySchema>> {
  const upload: DeployRequest = {
    bundle: gzipSync(script).toString('base64'),
    hash,
    commit,
    raw_size: sizeBytes,
    source_map: packSourceMap(sourceMap),
  };
  // The server finds the tools by booting the bundle, and would not believe a list.
  const sending = { body: { ...upload, tools: [] }, signal: AbortSignal.timeout(60_000), explain: explainDeploy };
  return readReply(platform, await send(platform, `/servers/${serverId}/deploy`, sending), replySchema);
}

/** A map only improves messages, so one over the limits does not stop a deploy. */
function packSourceMap(sourceMap: SourceMap): string | undefined {
  const json = Buffer.from(JSON.stringify(sourceMap));
  if (json.length > MAX_SOURCE_MAP_BYTES) return undefined;
  const packed = gzipSync(json).toString('base64');
  return packed.length > MAX_PACKED_SOURCE_MAP_CHARS ? undefined : packed;
}

/** Resolves with a successful response whose body is unread. */
export async function send(platform: Platform, path: string, sending: Sending = {}): Promise<Response> {
  const { body, method = body ? 'POST' : 'GET', signal = AbortSignal.timeout(30_000), explain } = sending;
  const { url } = platform;
  const attempt = (): Promise<Response> =>
    fetch(url + path, {
      method,
      ...(body && { body: JSON.stringify(body) }),
      headers: {
        authorization: `Bearer ${platform.token}`,
        accept: 'application/json',
        ...(body && { 'content-type': 'application/json' }),
      },
      redirect: 'manual',
      signal,
    }).catch((error: unknown) => Promise.reject(unreachable(url, error)));

  let response = await attempt();
  if (response.status === 401 && platform.renew) {
    await response.body?.cancel();
    platform.token = (await platform.renew()) ?? platform.token;
    response = await attempt();
  }
  if (response.ok) return response;
  const failure = failureSchema.safeParse(await readJson(url, response)).data;
  const fault = explain?.(platform, response.status, failure) ?? refusal(platform, response, failure);
  throw new Fault(fault.code, fault.message.replaceAll(platform.token, maskToken(platform.token)));
}

export async function readReply<Reply>(
  { url }: Platform,
  response: Response,
  schema: z.ZodType<Reply>,
): Promise<Reply> {
  const reply = schema.safeParse(await readJson(url, response));
  if (reply.success) return reply.data;
  throw new Fault('bad_setting', `${url} did not answer as Fusegate does. Check the URL with "mcpfusion remote".`);
}

async function readJson(url: string, response: Response): Promise<unknown> {
  const text = await response.text().catch((error: unknown) => Promise.reject(unreachable(url, error)));
  try {
    return JSON.parse(text);
  } catch {
    // A proxy's error page. The status alone then says what happened.
    return undefined;
  }
}
