import assert from 'node:assert/strict';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { CERTIFICATES, serve, type Intake, type StandIn } from './stand-in.ts';
import { VENDORS } from './vendors.ts';

const RETRY_AFTER_MS = 1000;

export async function startHttpStandIn(kind: keyof typeof VENDORS): Promise<StandIn> {
  const vendor = VENDORS[kind];
  const { path, token } = vendor;
  const answer = vendor.open(token);
  const intake: Intake = { taken: [], violations: [], troubles: [] };
  let quietUntilMs = 0;

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { method, url, headers } = request;
    const sent = await buffer(request).catch(() => undefined);
    if (!sent) return undefined;
    assert.equal(`${method} ${url}`, `POST ${path}`);
    assert.ok(Date.now() >= quietUntilMs, 'Retry-After is honoured');
    const bytes = vendor.takesGzip && headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    assert.ok(bytes.length <= vendor.maxBytes, 'the body is within the limit');
    const body = new TextDecoder('utf-8', { fatal: true }).decode(bytes);

    const trouble = intake.troubles.shift();
    if (trouble === 'broken') return response.destroy();
    if (trouble === 'unavailable') return response.writeHead(503).end();
    if (trouble === 'throttled' && !vendor.throttlesItems) {
      quietUntilMs = Date.now() + RETRY_AFTER_MS;
      return response.writeHead(429, { 'retry-after': String(RETRY_AFTER_MS / 1000) }).end();
    }
    const [status, reply] = answer({ headers, body, trouble, take: (record) => intake.taken.push(record) });
    return response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  }

  const server = createServer(CERTIFICATES.server, (request, response) => {
    handle(request, response).catch((error: Error) => (intake.violations.push(error.message), response.destroy()));
  });
  return serve(server, intake, (port) => ({ kind, url: `https://127.0.0.1:${port}${path}`, token }));
}
