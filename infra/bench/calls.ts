// The headline figure: one tool that validates its input and returns five rows.
import { startFusegate, startPeer } from './contenders.ts';
import { alternate, CONNECTIONS, measure, ordersJob, round, type Measured } from './measure.ts';

const SUSTAINED_SECONDS = 60;

export async function run(): Promise<void> {
  await using sdk1 = await startPeer('sdk-1');
  await using sdk1Alone = await startPeer('sdk-1-alone');
  await using sdk2 = await startPeer('sdk-2');
  await using production = await startFusegate('production');
  await using embedded = await startFusegate('embedded');
  const contenders = [sdk1, production, sdk1Alone, embedded, sdk2];
  const job = ordersJob(5);

  const loaded = await alternate(contenders, job);
  const lone = await alternate(contenders, job, { seconds: 2, connections: 1 });
  const fastestPeer = Math.max(...[sdk1, sdk1Alone, sdk2].map((peer) => loaded.get(peer)?.perSecond ?? 0));
  const describe = ({ perSecond, p99Ms }: Measured): object => ({
    'calls/s': round(perSecond),
    'x fastest peer': round(perSecond / fastestPeer, 2),
    'p99 ms': round(p99Ms, 1),
  });
  console.log(`${CONNECTIONS} connections, median of alternating rounds; a lone call is the median on one connection`);
  console.table(
    Object.fromEntries(
      [...loaded].map(([contender, result]) => [
        contender.name,
        { ...describe(result), 'lone call ms': round(lone.get(contender)?.p50Ms ?? NaN, 2) },
      ]),
    ),
  );

  const sustained: Record<string, object> = {};
  for (const contender of [production, embedded]) {
    const result = await measure(contender, job, SUSTAINED_SECONDS);
    const third = SUSTAINED_SECONDS / 3;
    const peaks = [0, 1, 2].map((part) => Math.max(...result.backlogs.slice(part * third, (part + 1) * third)));
    sustained[contender.name] = { ...describe(result), 'peak backlog in each third': peaks.join(', ') };
  }
  console.log(`${SUSTAINED_SECONDS} s without a pause`);
  console.table(sustained);
}
