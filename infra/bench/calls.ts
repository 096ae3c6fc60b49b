// The headline figure: one tool that validates its input and returns five rows.
import { startFusegate, startPeer, type Contender } from './contenders.ts';
import { alternate, CONNECTIONS, measure, ordersJob, round, type Measured } from './measure.ts';

const SUSTAINED_SECONDS = 60;

function describe({ perSecond, p99Ms }: Measured, peerPerSecond: number): object {
  return {
    'calls/s': round(perSecond),
    'x fastest peer': round(perSecond / peerPerSecond, 2),
    'p99 ms': round(p99Ms, 1),
  };
}

export async function run(): Promise<void> {
  await using sdk1 = await startPeer('sdk-1');
  await using sdk1Alone = await startPeer('sdk-1-alone');
  await using sdk2 = await startPeer('sdk-2');
  await using bare = await startPeer('bare');
  await using production = await startFusegate('production');
  await using embedded = await startFusegate('embedded');
  const contenders = [sdk1, production, sdk1Alone, embedded, sdk2, bare];
  const job = ordersJob(5);

  const loaded = await alternate(contenders, job, { seconds: 3 });
  const lone = await alternate(contenders, job, { seconds: 1, connections: 1 });
  const rateOf = (contender: Contender): number => loaded.get(contender)?.perSecond ?? 0;
  const fastest = [sdk1Alone, sdk2].reduce((best, peer) => (rateOf(peer) > rateOf(best) ? peer : best), sdk1);
  console.log(`${CONNECTIONS} connections, median of alternating rounds; a lone call is the median on one connection`);
  console.table(
    Object.fromEntries(
      [...loaded].map(([contender, result]) => [
        contender.name,
        { ...describe(result, rateOf(fastest)), 'lone call ms': round(lone.get(contender)?.p50Ms ?? NaN, 2) },
      ]),
    ),
  );

  const peer = await measure(fastest, job, SUSTAINED_SECONDS);
  const ours = await measure(production, job, SUSTAINED_SECONDS);
  const third = SUSTAINED_SECONDS / 3;
  const peaks = [0, 1, 2].map((part) => Math.max(...ours.backlogs.slice(part * third, (part + 1) * third)));
  console.log(`${SUSTAINED_SECONDS} s without a pause`);
  console.table({
    [fastest.name]: describe(peer, peer.perSecond),
    [production.name]: { ...describe(ours, peer.perSecond), 'peak backlog in each third': peaks.join(', ') },
  });
}
