// `fusegate doctor` changes nothing, takes no lock and prints no secret, so it is safe at any time.
import { chooseWalls } from '@fusegate/sandbox';
import { Fault } from '@fusegate/sdk/contracts';
import { readConfig, type Config } from '../config.ts';
import { checkDataDir, checkEmbeddedDatabase } from './data-dir.ts';
import { attempt, type Finding } from './finding.ts';
import { checkNetwork } from './network.ts';
import { checkPostgres } from './postgres.ts';
import { checkRedis } from './redis.ts';

async function checkWalls(config: Config, mode: 'production' | 'embedded'): Promise<Finding[]> {
  const { jail, summary } = await chooseWalls(config.wall, mode);
  return [{ level: jail === 'none' ? 'warn' : 'ok', subject: 'Walls', text: summary }];
}

async function examine(config: Config, distDir: string): Promise<Finding[]> {
  const { stores, roles } = config;
  const mode = stores ? 'production' : 'embedded';
  const findings = await Promise.all([
    attempt('Public URL', () => checkNetwork(config)),
    attempt('Data directory', () => checkDataDir(config)),
    ...(stores
      ? [checkPostgres(stores.databaseUrl, config, distDir), checkRedis(stores.redisUrl)]
      : [attempt('Database', () => checkEmbeddedDatabase(config, distDir))]),
    attempt('Walls', () => checkWalls(config, mode)),
  ]);
  return [
    { level: 'ok', subject: 'Settings', text: `Valid: ${mode} mode, running ${roles.join(', ')}.` },
    ...findings.flat(),
  ];
}

/** Prints every finding, and throws if one is a failure. */
export async function doctor(env: NodeJS.ProcessEnv, distDir: string): Promise<void> {
  const findings = await attempt('Settings', () => examine(readConfig(env), distDir));
  const width = Math.max(...findings.map(({ subject }) => subject.length));
  for (const { level, subject, text } of findings) console.log(`${level.padEnd(4)}  ${subject.padEnd(width)}  ${text}`);
  const failures = findings.filter(({ level }) => level === 'fail').length;
  if (failures > 0) throw new Fault('bad_setting', `${failures} of ${findings.length} checks failed.`);
}
