// What fronting costs: the same upstream called directly and through a remote server, with a rate limit and audit on.
import { bodyOf } from '../e2e/http.ts';
import { front } from '../e2e/upstreams.ts';
import { NEVER_MET, startFusegate, startPeer, type Contender, type Fusegate } from './contenders.ts';
import { alternate, CONNECTIONS, inModernEra, ordersJob, round } from './measure.ts';

async function frontWith({ stack, name }: Fusegate, upstream: Contender): Promise<Contender> {
  const remote = await front(stack, { url: upstream.url });
  bodyOf(await remote.api('PATCH', '', { rateLimit: NEVER_MET }));
  const headers = { authorization: `Bearer ${remote.token}` };
  return { name, url: remote.url, headers, [Symbol.asyncDispose]: async () => {} };
}

export async function run(): Promise<void> {
  await using production = await startFusegate('production');
  await using embedded = await startFusegate('embedded');
  const rows: Record<string, object> = {};
  for (const [peer, era, job] of [
    ['sdk-1-sessions', '2025', ordersJob(5)],
    ['sdk-2', '2026', inModernEra(ordersJob(5))],
  ] as const) {
    await using direct = await startPeer(peer);
    const contenders = [direct, await frontWith(production, direct), await frontWith(embedded, direct)];
    const loaded = await alternate(contenders, job, { rounds: 1, seconds: 2 });
    const lone = await alternate(contenders, job, { seconds: 1, connections: 1 });
    for (const [contender, { p50Ms }] of lone) {
      rows[`${era}: ${contender.name}`] = {
        'lone call ms': round(p50Ms, 2),
        'added ms': round(p50Ms - (lone.get(direct)?.p50Ms ?? NaN), 2),
        'calls/s': round(loaded.get(contender)?.perSecond ?? NaN),
      };
    }
  }
  console.log(`A tool that is not read-only, so two events a call; calls/s on ${CONNECTIONS} connections`);
  console.table(rows);
}
