import { connectRedis, findDurabilityRisk } from '@fusegate/platform';
import { pino } from 'pino';
import { attempt, checkClock, type Finding } from './finding.ts';

const subject = 'Redis';

export function checkRedis(url: string): Promise<Finding[]> {
  return attempt(subject, async () => {
    const client = await connectRedis(url, pino({ enabled: false }));
    async function readClock(): Promise<number> {
      const [seconds, microseconds] = await client.time();
      return Number(seconds) * 1000 + Number(microseconds) / 1000;
    }
    try {
      const risk = await findDurabilityRisk(client);
      const durability: Finding = !risk
        ? { level: 'ok', subject, text: 'It syncs each write to its append-only file, and evicts nothing.' }
        : risk.isHidden
          ? { level: 'warn', subject, text: `${risk.text} Check them in its provider's console.` }
          : { level: 'fail', subject, text: risk.text };
      return [durability, ...(await attempt('Clock', async () => [await checkClock(subject, readClock)]))];
    } finally {
      client.disconnect();
    }
  });
}
