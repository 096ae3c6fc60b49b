// What a virtual server costs over its member, and what a member that hangs costs the others.
import { toScript, withTools } from '../e2e/bundles.ts';
import { bodyOf, send } from '../e2e/http.ts';
import { startBackend } from '../e2e/loopback.ts';
import { NEVER_MET, ORDERS, startFusegate, type Contender, type Fusegate } from './contenders.ts';
import { measure, ordersJob, round } from './measure.ts';
import type { Job } from './wrk.ts';

const ROUNDS = 7;
const ROUND_SECONDS = 2;
const MEMBERS = 12;
const HUNG_CALLS = 32;
const PROBES = 50;

interface Member {
  serverId: string;
  prefix: string;
}

/** With a rate limit of its own, as its member has. */
async function compose(plain: Fusegate, members: Member[]): Promise<Contender> {
  const { stack, server } = plain;
  const { id, url } = bodyOf(await stack.api('POST', `/tenants/${server.tenantId}/servers`, { name: 'all', members }));
  bodyOf(await stack.api('PATCH', `/servers/${id}`, { rateLimit: NEVER_MET }));
  const { token } = bodyOf(await stack.api('POST', `/servers/${id}/tokens`, { name: 'bench', kind: 'agent' }));
  return { ...plain, name: 'virtual', url, headers: { authorization: `Bearer ${token}` } };
}

function prefixed(job: Job): Job {
  return { ...job, params: { ...job.params, name: 'shop_find_orders' } };
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
}

/** The share is the median over rounds that follow each other, so that the machine's drift cancels. */
async function compareThroughput(plain: Fusegate): Promise<object> {
  const { id, tenantId } = plain.server;
  const members = [{ serverId: id, prefix: 'shop' }];
  const script = await toScript(ORDERS);
  while (members.length < MEMBERS)
    members.push({
      serverId: (await plain.stack.deploy({ script }, { tenantId })).id,
      prefix: `idle${members.length}`,
    });
  const virtual = await compose(plain, members);
  const job = ordersJob(5);
  const rounds: [direct: number, through: number][] = [];
  while (rounds.length <= ROUNDS) {
    const direct = await measure(plain, job, ROUND_SECONDS);
    const through = await measure(virtual, prefixed(job), ROUND_SECONDS);
    rounds.push([direct.perSecond, through.perSecond]);
  }
  const warm = rounds.slice(1);
  return {
    member: { 'calls/s': round(median(warm.map(([direct]) => direct))), share: 1 },
    [`through a virtual server of ${MEMBERS}`]: {
      'calls/s': round(median(warm.map(([, through]) => through))),
      share: round(median(warm.map(([direct, through]) => through / direct)), 2),
    },
  };
}

/** From the virtual server's very first request on, while calls to the hosted member pile up. */
async function timeBesideHung(plain: Fusegate): Promise<object> {
  const { stack, server } = plain;
  const { tenantId } = server;
  await using silent = await startBackend(() => new Promise(() => {}));
  const remote = { name: 'silent', remote: { url: silent.url } };
  const stuck = withTools(`f.query('wait').handle(() => new Promise(() => {}))`);
  const { url, headers } = await compose(plain, [
    { serverId: bodyOf(await stack.api('POST', `/tenants/${tenantId}/servers`, remote)).id, prefix: 'silent' },
    { serverId: (await stack.deploy(stuck, { tenantId })).id, prefix: 'stuck' },
    { serverId: server.id, prefix: 'shop' },
  ]);
  const ask = (method: string, params: object): ReturnType<typeof send> =>
    send('POST', url, { headers, body: { jsonrpc: '2.0', id: 1, method, params } });
  for (let sent = 0; sent < HUNG_CALLS; sent++) ask('tools/call', { name: 'stuck_wait' }).catch(() => {});

  const list = { method: 'tools/list', params: {}, expected: 'shop_find_orders' };
  const table: Record<string, object> = {};
  for (const { method, params, expected } of [list, prefixed(ordersJob(5))]) {
    const times: number[] = [];
    while (times.length < PROBES) {
      const startedAtMs = performance.now();
      const { text } = await ask(method, params);
      times.push(performance.now() - startedAtMs);
      if (!text.includes(expected)) throw new Error(`A wrong reply: ${text}`);
    }
    table[`${method}, beside hung members`] = {
      'median ms': round(median(times), 1),
      'worst ms': round(Math.max(...times), 1),
    };
  }
  return table;
}

export async function run(): Promise<void> {
  await using plain = await startFusegate('production');
  console.table(await compareThroughput(plain));
  console.table(await timeBesideHung(plain));
}
