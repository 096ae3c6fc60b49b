// Whether this release and these keys can open the database, by the same rules as a start.
import { readMigrations, requireRecentRelease, type SchemaLevels } from '@fusegate/prisma/inspect';
import type { Config } from '../config.ts';
import { describeKeys } from '../keys/describe.ts';
import { readGivenKeys } from '../keys/given.ts';
import { requireKeys, type KeyState } from '../keys/state.ts';
import { attempt, type Finding } from './finding.ts';

export function checkSchema(levels: SchemaLevels, distDir: string): Promise<Finding[]> {
  const subject = 'Schema';
  return attempt(subject, async () => {
    const { level } = levels;
    const own = (await readMigrations(distDir)).length;
    requireRecentRelease(levels, own);
    if (level === 0) return [{ level: 'ok', subject, text: `None yet. The first start makes level ${own}.` }];
    if (level === own) return [{ level: 'ok', subject, text: `Level ${level}, as in this release.` }];
    const text =
      level < own
        ? `Level ${level}. A start of this release migrates it to ${own}, so take a backup first.`
        : `Level ${level}, from a newer release. This one (level ${own}) can run on it; upgrade it soon.`;
    return [{ level: 'warn', subject, text }];
  });
}

/** Without a state, there has been no start. */
export function checkKeys(state: KeyState | undefined, config: Config): Promise<Finding[]> {
  const subject = 'Master key';
  return attempt(subject, async () => {
    const given = await readGivenKeys(config);
    if (!state) {
      const text = given[0]
        ? `The first start takes key ${given[0].id} (${given[0].source}).`
        : 'The first start makes one.';
      return [{ level: 'ok', subject, text }];
    }
    requireKeys(state, given);
    return describeKeys(state, given).map(({ text, needsAction }) => ({
      level: needsAction ? 'warn' : 'ok',
      subject,
      text,
    }));
  });
}
