import { stat } from 'node:fs/promises';
import { isInUse } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Command } from 'commander';
import { openExisting } from '../admin.ts';
import type { Config } from '../config.ts';
import { openInstallation } from '../installation.ts';
import { describeKeys } from './describe.ts';
import { carryOutRequest, isRotationRequested, requestRotation } from './embedded.ts';
import { readGivenKeys } from './given.ts';
import { forgetSilentNodes, waitForHolders } from './holders.ts';
import { rotate } from './rotate.ts';
import { requireKeys } from './state.ts';
import { readStatus } from './status-file.ts';

const NODE_WAIT_MS = 30 * 60_000;

interface RotateOptions {
  leaked?: boolean;
  forgetSilentNodes?: boolean;
}

async function rotateAmongPeers(config: Config, distDir: string, options: RotateOptions): Promise<string[]> {
  await using db = await openExisting(config, distDir);
  const { keys } = await openInstallation(db, config);
  const { given } = keys;
  const before = await keys.sync();
  if (given.length === 1 && before.former.every(({ retiredAt }) => retiredAt)) {
    throw new Fault(
      'bad_setting',
      'There is no new master key. Put one ("openssl rand -base64 32") in FUSEGATE_MASTER_KEY and the old one in FUSEGATE_PREVIOUS_MASTER_KEY, restart each node with both, and run this with both.',
    );
  }
  if (options.forgetSilentNodes) await forgetSilentNodes(db);
  await rotate({ db, given, waitForNodes: waitForHolders.bind(null, db) }, { isLeaked: !!options.leaked });
  return describeKeys(await keys.sync(), given).map(({ text }) => text);
}

/** Does the work itself whenever no node has the database. Each try at its lock waits a second. */
async function seeRequestThrough(config: Config, distDir: string): Promise<void> {
  const deadline = performance.now() + NODE_WAIT_MS;
  while (isRotationRequested(config.dataDir)) {
    if (performance.now() > deadline)
      throw new Fault('conflict', 'The running Fusegate has not finished the rotation. Its log says why.');
    try {
      await using db = await openExisting(config, distDir);
      const { keys } = await openInstallation(db, config);
      if (isRotationRequested(config.dataDir)) await carryOutRequest(db, keys, config);
    } catch (error) {
      if (!isInUse(error)) throw error;
    }
  }
}

async function rotateEmbedded(config: Config, distDir: string, options: RotateOptions): Promise<string[]> {
  const { dataDir } = config;
  const before = await readStatus(dataDir);
  if (!before)
    throw new Fault(
      'bad_setting',
      `Fusegate has not run in ${dataDir}. Run this with the directory and settings of "fusegate start".`,
    );
  if ((await stat(dataDir)).uid !== process.getuid?.()) {
    throw new Fault('bad_setting', `Run this as the user who owns ${dataDir}, or Fusegate could not read the new key.`);
  }
  requireKeys(before.keys, await readGivenKeys(config));
  await requestRotation(dataDir, { isLeaked: !!options.leaked });
  await seeRequestThrough(config, distDir);

  const { keys, problem } = (await readStatus(dataDir)) ?? before;
  if (problem) throw new Fault('conflict', problem);
  const given = await readGivenKeys(config);
  if (given[0]?.id !== keys.currentId) {
    throw new Fault(
      'bad_setting',
      'The running Fusegate has other key settings than this command. Restart it with these, and run this again.',
    );
  }
  const advice = config.masterKey ? [] : ['Copy the new master.key to where you keep it apart from your backups.'];
  return [...describeKeys(keys, given).map(({ text }) => text), ...advice];
}

export function addKeyCommands(program: Command, readConfig: () => Config, distDir: string): void {
  program
    .command('keys')
    .description('look after the master key')
    .command('rotate')
    .description('move to a new master key while serving, or finish such a move')
    .option('--leaked', 'stop believing the old key at once, which ends sign-ins and requests for input under way')
    .option('--forget-silent-nodes', 'do not wait for nodes that have stopped reporting')
    .action(async (options: RotateOptions) => {
      const config = readConfig();
      const lines = await (config.stores ? rotateAmongPeers : rotateEmbedded)(config, distDir, options);
      console.log(lines.join('\n'));
    });
}
