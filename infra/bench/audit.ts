// Search, usage, export and verify over a million events in PostgreSQL, sealed by the real sealer's code.
import { spawn } from 'node:child_process';
import { randomBytes, randomInt, randomUUID, randomUUIDv7 } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream, readFileSync } from 'node:fs';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { formatEvent } from '@fusegate/platform';
import { openDatabase, type Database } from '@fusegate/prisma';
import { append, lockHead } from '../../control-plane/src/audit/append.ts';
import { CLI } from '../e2e/cli.ts';
import { bodyOf, send } from '../e2e/http.ts';
import { startServices } from '../e2e/services.ts';
import { startStack, type Stack } from '../e2e/stack.ts';
import { round } from './measure.ts';

const EVENTS = 1_000_000;
const PAGE_EVENTS = 800;
const DAYS = 30;
const DAY_MS = 86_400_000;

const servers = Array.from({ length: 1000 }, () => randomUUID());
const principals = Array.from({ length: 2000 }, (_, index) => ({
  kind: 'token',
  id: randomUUID(),
  name: `agent ${index}`,
}));

/** A few are busy and most are not. */
function skewed(count: number): number {
  return Math.floor(count ** Math.random()) - 1;
}

function callEvent(tenantId: string, atMs: number): string {
  const principal = skewed(principals.length);
  const hex = atMs.toString(16).padStart(12, '0');
  const event = formatEvent({
    type: 'tool.call',
    tenantId,
    serverId: servers[(principal + skewed(4)) % servers.length],
    deploymentId: tenantId,
    tool: `tool_${skewed(12)}`,
    verb: 'query',
    principal: principals[principal],
    address: `192.0.2.${principal % 250}`,
    outcome: randomInt(50) === 0 ? 'tool_error' : 'ok',
    callId: `${hex.slice(0, 8)}-${hex.slice(8)}${randomUUIDv7().slice(13)}`,
    durationMs: skewed(20_000) / 10,
    argumentsDigest: randomBytes(32).toString('base64url'),
  });
  return event.replace(/"time":"[^"]*"/, `"time":"${new Date(atMs).toISOString()}"`);
}

/** Resolves with the seconds that sealing took, and one of the oldest calls. */
async function fill(db: Database, tenantId: string): Promise<{ seconds: number; oldCallId: string }> {
  const startMs = Date.now() - DAYS * DAY_MS;
  let [seconds, oldCallId] = [0, ''];
  for (let done = 0; done < EVENTS; done += PAGE_EVENTS) {
    // Each page is one burst of calls.
    const atMs = Math.floor(startMs + ((done + PAGE_EVENTS) / EVENTS) * DAYS * DAY_MS) - PAGE_EVENTS;
    const events = Array.from({ length: PAGE_EVENTS }, (_, index) => callEvent(tenantId, atMs + index));
    oldCallId ||= JSON.parse(events[0] ?? '').callId;
    seconds += await secondsOf(() =>
      db.asTenant(tenantId, async (tx) => {
        const head = await lockHead(tx, tenantId, 'wait');
        if (head) await append(tx, head, { events, batchIds: [] });
      }),
    );
  }
  return { seconds, oldCallId };
}

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return (performance.now() - startMs) / 1000;
}

async function timePages(stack: Stack, paths: Record<string, string>): Promise<void> {
  const rows: Record<string, object> = {};
  for (const [name, path] of Object.entries(paths)) {
    const read = async (): Promise<ReturnType<typeof bodyOf>> => bodyOf(await stack.api('GET', path));
    const { items, total, nextCursor } = await read();
    if (nextCursor && items.length < 50) throw new Error(`"${name}" gave up before its page was full.`);
    const times = [];
    for (let count = 0; count < 5; count++) times.push(await secondsOf(read));
    rows[name] = {
      found: items?.length ?? total.calls,
      'median ms': round((times.sort((a, b) => a - b)[2] ?? 0) * 1000),
    };
  }
  console.table(rows);
}

/** Resolves with how fast it went, and the most memory that the process had meanwhile. Linux only. */
async function timeStream(pid: number | undefined, work: () => Promise<unknown>): Promise<object> {
  const samples: number[] = [];
  const sampler = setInterval(() => {
    const [, kb] = /^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
    if (kb) samples.push(Number(kb) / 1024);
  }, 50);
  const seconds = await secondsOf(work).finally(() => clearInterval(sampler));
  const half = samples.length >> 1;
  return {
    'events/s': round(EVENTS / seconds),
    'peak MB, first half': round(Math.max(...samples.slice(0, half))),
    'second half': round(Math.max(...samples.slice(half))),
  };
}

async function timeProof(stack: Stack, tenantId: string): Promise<void> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-bench-'));
  const [file, key] = [join(folder.path, 'audit.ndjson'), join(folder.path, 'key.pem')];
  await writeFile(key, (await send('GET', `${stack.url}/api/v1/audit/key`)).text);
  const exported = await timeStream(stack.node.pid, async () => {
    const headers = { authorization: `Bearer ${stack.operatorToken}` };
    const { body } = await fetch(`${stack.url}/api/v1/tenants/${tenantId}/audit/export`, { headers });
    await pipeline(body ?? [], createWriteStream(file));
  });
  const verifier = spawn(process.execPath, [CLI, 'audit', 'verify', file, '--key', key], { stdio: 'inherit' });
  const verified = await timeStream(verifier.pid, async () => {
    if ((await once(verifier, 'exit'))[0] !== 0) throw new Error('The export does not verify.');
  });
  console.table({ export: exported, verify: verified });
}

export async function run(): Promise<void> {
  await using opened = new AsyncDisposableStack();
  const stores = opened.adopt(await startServices(), (services) => services.stop());
  const stack = opened.use(await startStack({ stores }));
  const source = { url: stack.env.DATABASE_URL ?? '' };
  const distDir = join(import.meta.dirname, '../../dist');
  const db = opened.adopt(await openDatabase({ distDir, source, onError: console.error }), (own) => own.close());
  const tenantId = await stack.createTenant();
  const { seconds, oldCallId } = await fill(db, tenantId);
  console.log(`${EVENTS} calls of ${principals.length} principals to ${servers.length} servers, over ${DAYS} days`);
  console.log(`Sealed at ${round(EVENTS / seconds)} events/s`);

  const events = `/tenants/${tenantId}/audit/events`;
  const usage = `/tenants/${tenantId}/usage`;
  const daysAgo = (days: number): string => new Date(Date.now() - days * DAY_MS).toISOString();
  await timePages(stack, {
    'no filter': events,
    'an outcome': `${events}?outcome=tool_error`,
    'a quiet server': `${events}?serverId=${servers[900]}`,
    'a quiet token': `${events}?tokenId=${principals[1900]?.id}`,
    'an address, a tool and an outcome': `${events}?address=192.0.2.200&tool=tool_9&outcome=tool_error`,
    'two busy values that never meet': `${events}?serverId=${servers[0]}&principalId=${principals[5]?.id}`,
    'an unknown tool': `${events}?tool=none`,
    'an old day': `${events}?since=${daysAgo(29)}&until=${daysAgo(28)}`,
    'an old call': `${events}?callId=${oldCallId}`,
    'usage of the tenant, 24h': usage,
    'usage of the tenant, 30d': `${usage}?range=30d`,
    'usage of a server, 30d': `${usage}?range=30d&serverId=${servers[0]}`,
    'health of 200 servers, 24h': `${usage}/health?range=24h&serverIds=${servers.slice(0, 200).join()}`,
  });
  await timeProof(stack, tenantId);
}
