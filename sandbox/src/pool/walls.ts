// Decides which walls stand around tenants' code on this machine, and whether they are enough to start.
import { Fault } from '@fusegate/sdk/contracts';
import { probeWall, type Wall } from './wall.ts';

/** Walls that the operator puts around all of Fusegate. We cannot see them, so we take the operator's word. */
const OUTER_WALLS = ['gvisor', 'vm'] as const;
export const WALL_SETTINGS = ['bubblewrap', ...OUTER_WALLS, 'none'] as const;
export type WallSetting = (typeof WALL_SETTINGS)[number];

export interface Walls {
  /** What the sandbox is to put around each worker. */
  jail: Wall;
  /** From the inside out. */
  names: string[];
  /** For the operator: what is up and, when the jail is not, why not and what to do. */
  summary: string;
}

function refuse(setting: WallSetting | undefined, problem: string): never {
  const asker = setting === 'bubblewrap' ? 'FUSEGATE_WALL asks for' : 'Production mode needs';
  const otherwise = `If another wall surrounds Fusegate, set FUSEGATE_WALL to ${OUTER_WALLS.join(' or ')}.`;
  throw new Fault('bad_setting', `${asker} the jail around workers, which is down: ${problem} ${otherwise}`);
}

/** The jail goes up wherever it works, inside another wall too. Throws `bad_setting` where a start must be refused. */
export async function chooseWalls(setting: WallSetting | undefined, mode: 'embedded' | 'production'): Promise<Walls> {
  const problem = setting === 'none' ? 'FUSEGATE_WALL is none.' : await probeWall();
  const outer = OUTER_WALLS.filter((name) => name === setting);
  if (problem && outer.length === 0 && (mode === 'production' || setting === 'bubblewrap')) refuse(setting, problem);

  const inner = problem ? ['isolate', 'process'] : ['isolate', 'process', 'bubblewrap'];
  const up = [...inner, ...outer.map((name) => `${name} (on your word)`)].join(', ');
  return {
    jail: problem ? 'none' : 'bubblewrap',
    names: [...inner, ...outer],
    summary: `Walls around connectors: ${up}.${problem ? ` The jail is down: ${problem}` : ''}`,
  };
}
