// `npm run drills`: see docs/operating.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { Argument, Command } from 'commander';
import { Redis } from 'ioredis';
import { countSealed, readVerifiedEvents, untilSealed } from './audit-log.ts';
import { startBalancer } from './balancer.ts';
import { DRILLS, type Drill } from './drills.ts';
import { startLoad, type Call, type Told } from './load.ts';
import { reconcile } from './reconcile.ts';
import { openSite, type Site } from './site.ts';
import { interruption, until } from './until.ts';

/** Refusals are counted for a second before they are recorded, so the log may need a few more looks. */
const LOOKS = 5;
const WORDS: Record<Told, string> = {
  ok: 'answered',
  refused: 'refused with 503',
  unknown: 'told "outcome unknown"',
  lost: 'lost their connection',
  wrong: 'answered wrongly',
};

interface Result {
  calls: Call[];
  summary: string;
  problems: string[];
}

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

async function checkRecords(site: Site, calls: Call[], since = ''): Promise<string[]> {
  for (let look = 1; ; look++) {
    const problems = await readVerifiedEvents(site).then(
      (all) => reconcile({ calls, runs: site.runs, events: all.filter(({ time }) => time >= since) }),
      (error: unknown) => [`the export does not verify: ${messageOf(error)}`],
    );
    if (problems.length === 0 || look === LOOKS || interruption.signal.aborted) return problems;
    await sleep(1000);
  }
}

function describe(calls: Call[]): string[] {
  const byTold = Map.groupBy(calls, ({ told }): string => told ?? 'lost');
  return Object.entries(WORDS).flatMap(([told, words]) =>
    byTold.has(told) ? `${byTold.get(told)?.length} ${words}` : [],
  );
}

async function perform(drill: Drill, site: Site): Promise<Result> {
  const urls = site.nodes.map(({ url }) => url);
  using balancer = await startBalancer(urls);
  await until('both nodes are ready', () => urls.every((url) => balancer.isSendingTo(url)));
  const since = new Date().toISOString();
  const sealedBefore = await countSealed(site);
  const load = startLoad(site.servers, drill.isBalanced ? [balancer.url] : urls);
  const { calls } = load;
  const problems: string[] = [];
  const fail = (error: unknown): void => void problems.push(messageOf(error));

  let recovery = 'did not recover';
  try {
    await load.untilServed();
    const scene = { ...site, load, balancer, untilSealed: () => untilSealed(site, { calls, sealedBefore }) };
    recovery = `recovered in ${((await drill.run(scene)) / 1000).toFixed(1)} s`;
    await load.untilServed();
    await scene.untilSealed();
  } catch (error) {
    fail(error);
  }
  await load.stop().catch(fail);
  interruption.signal.throwIfAborted();

  const unexpected = calls.filter(
    (call) => call.told !== 'ok' && !drill.allows(call, site).includes(call.told ?? 'wrong'),
  );
  if (unexpected.length > 0)
    problems.push(`not allowed: ${describe(unexpected).join(', ')}, such as ${unexpected[0]?.text}`);
  problems.push(...(await checkRecords(site, calls, since)));
  return { calls, summary: `${describe(calls).join(', ')}; ${recovery}`, problems };
}

function report(name: string, { summary, problems }: Result): void {
  console.log(`${problems.length > 0 ? 'FAIL' : 'ok  '} ${name.padEnd(16)} ${summary}`);
  for (const problem of problems) console.log(`     - ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}

async function makeRedisLoseWrites(url: string): Promise<void> {
  const redis = new Redis(url);
  await redis.config('SET', 'appendonly', 'no');
  await redis.quit();
}

async function runDrills(names: string[], { lossyRedis }: { lossyRedis?: true }): Promise<void> {
  await using site = await openSite();
  if (lossyRedis) await makeRedisLoseWrites(site.services.redisUrl);
  const calls: Call[] = [];
  for (const drill of DRILLS.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const result = await perform(drill, site);
    report(drill.name, result);
    calls.push(...result.calls);
  }
  // Whatever came late, such as a second run or a second event, shows here.
  const summary = `${calls.length} calls held against the backend and the verified export`;
  report('all', { calls, summary, problems: await checkRecords(site, calls) });
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());
await new Command('npm run drills --')
  .addArgument(new Argument('[drills...]', 'by default, all').choices(DRILLS.map(({ name }) => name)))
  .option('--lossy-redis', 'let Redis lose writes, to see redis-killed fail')
  .action(runDrills)
  .parseAsync()
  .catch((error: unknown) => {
    if (!interruption.signal.aborted) throw error;
    process.exitCode = 130;
  });
