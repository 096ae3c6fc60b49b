// The soak's servers, and what is done to them how often.
import { randomInt, randomUUID } from 'node:crypto';
import { toScript, withTools } from '../e2e/bundles.ts';
import { bodyOf } from '../e2e/http.ts';
import type { Stack } from '../e2e/stack.ts';
import { modernRequest, openStream } from '../e2e/streams.ts';
import { front } from '../e2e/upstreams.ts';
import { NEVER_MET } from './contenders.ts';
import { ordersJob } from './measure.ts';
import { ask, type Callee } from './scale-client.ts';
import { CALL, openSeeder } from './scale-fleet.ts';
import type { Job } from './wrk.ts';

export type Mix = Record<string, [perSecond: number, act: () => Promise<unknown>]>;

/** More than a tenant may keep awake, so that calling them in turn evicts one for each. */
const CROWD = 140;
/** Each is called every six minutes, so its worker has ended by then. */
const SLEEPERS = 12;

const CONNECTOR = withTools(
  `f.query('small').handle(() => 'fine')`,
  `f.mutation('remove').handle(() => 'removed')`,
  `f.action('write').withString('text').handle(({ text }) => 'wrote ' + text.length)`,
  `f.query('large').withNumber('chars').handle(({ chars }) => 'row '.repeat(chars / 4) + 'end')`,
  `f.query('fetch').withString('url').handle(async ({ url }) => (await fetch(url)).text())`,
  `f.query('fail').handle(() => { console.log('about to fail'); throw new Error('broken'); })`,
  `f.query('slow').handle(() => new Promise((resolve) => setTimeout(resolve, 500, 'late')))`,
);

function call(name: string, expected: string, args: object = {}): Job {
  return { method: 'tools/call', params: { name, arguments: args }, expected };
}

const SMALL = call('small', 'fine');

function inTurn(callees: Callee[]): () => Promise<void> {
  return async () => {
    const [next] = callees.splice(0, 1);
    if (!next) throw new Error('There is nobody to call.');
    callees.push(next);
    await ask(next, CALL);
  };
}

async function mint(
  stack: Stack,
  { id, url }: { id: string; url: string },
  more = {},
): Promise<Callee & { id: string }> {
  const body = { name: 'soak', kind: 'agent', ...more };
  return { ...bodyOf(await stack.api('POST', `/servers/${id}/tokens`, body)), url };
}

async function openAndLeave(
  { url, token }: Callee,
  method: string,
  params: { [field: string]: unknown },
): Promise<void> {
  using stream = await openStream(url, ...modernRequest(token, method, params));
  if (stream.status !== 200) throw new Error(`A stream got HTTP ${stream.status}.`);
  await new Promise((resolve) => setTimeout(resolve, randomInt(3000)));
}

export async function prepareMix(stack: Stack, outside: { backendUrl: string; upstreamUrl: string }): Promise<Mix> {
  const script = await toScript(CONNECTOR);
  const main = await stack.deploy({ script });
  const { tenantId } = main;
  const changing = await stack.deploy({ script }, { tenantId });
  const searched = await stack.deploy({ script }, { tenantId });
  bodyOf(await stack.api('PATCH', `/servers/${main.id}`, { rateLimit: NEVER_MET }));
  bodyOf(await stack.api('PATCH', `/servers/${searched.id}`, { toolSearch: true }));
  const remote = await front(stack, { url: outside.upstreamUrl }, tenantId);
  const members = Object.entries({ main, changing, remote }).map(([prefix, { id }]) => ({ prefix, serverId: id }));
  const composed = await stack.api('POST', `/tenants/${tenantId}/servers`, { name: 'all', members });
  const virtual = await mint(stack, bodyOf(composed));
  const limited = await mint(stack, main, { rateLimit: { limit: 1, windowMs: 3_600_000 } });
  await ask(limited, SMALL);
  await using seeder = await openSeeder(stack);
  const crowd = await seeder.addServers(await seeder.addTenants(1), CROWD);
  const sleepers = await seeder.addServers(await seeder.addTenants(SLEEPERS), 1);
  const list = (expected: string): Job => ({ method: 'tools/list', params: {}, expected });
  const large = (): number => 4 * randomInt(25_000, 250_000);

  return {
    'small calls': [100, () => ask(main, SMALL)],
    writes: [20, () => ask(main, call('write', 'wrote 36', { text: randomUUID() }))],
    // Few, since they run one at a time.
    mutations: [1, () => ask(main, call('remove', 'removed'))],
    'results of 0.1 to 1 MB': [2, () => ask(main, call('large', 'row end', { chars: large() }))],
    'arguments of 0.1 to 1 MB': [1, () => ask(main, call('write', 'wrote', { text: 'x'.repeat(large()) }))],
    lists: [10, () => ask(main, list('small'))],
    fetches: [10, () => ask(main, call('fetch', 'from the backend', { url: `${outside.backendUrl}/${randomUUID()}` }))],
    'tool errors': [5, () => ask(main, call('fail', '"isError":true'))],
    'unknown tools': [3, () => ask(main, call(randomUUID(), '"error"'))],
    'over a rate limit': [5, () => ask(limited, { ...SMALL, expected: 'rate_limited' })],
    'wrong tokens': [0.3, () => ask({ ...main, token: randomUUID() }, { ...SMALL, expected: 'unauthenticated' })],
    streams: [3, () => openAndLeave(main, 'subscriptions/listen', { notifications: { toolsListChanged: true } })],
    'slow calls': [3, () => ask(main, call('slow', 'late'))],
    'new tokens, half of them revoked': [
      1,
      async () => {
        const fresh = await mint(stack, main);
        await ask(fresh, SMALL);
        if (randomInt(2)) bodyOf(await stack.api('DELETE', `/tokens/${fresh.id}`));
      },
    ],
    redeploys: [0.1, async () => bodyOf(await changing.upload({ script: `${script}\n// ${randomUUID()}` }))],
    'calls beside redeploys': [5, () => ask(changing, SMALL)],
    'wakes that evict': [3, inTurn(crowd)],
    'wakes of a tenant': [SLEEPERS / 360, inTurn(sleepers)],
    'remote calls': [10, () => ask(remote, ordersJob(5))],
    'virtual calls': [10, () => ask(virtual, call('changing_small', 'fine'))],
    'virtual lists': [2, () => ask(virtual, list('remote_find_orders'))],
    searches: [3, () => ask(searched, call('search_tools', 'callWith', { query: `write ${randomUUID()}` }))],
    'calls through search': [5, () => ask(searched, call('call_read_only_tool', 'fine', { name: 'small' }))],
  };
}
