// Each feature through each interface, beside the official SDK where that can do the same work.
// `npm run bench -- features PATTERN` runs the rows whose names match.
import { CHORES } from './features/chores.ts';
import { startRig } from './features/rig.ts';
import { listRows } from './features/rows.ts';
import { startSides, type Side } from './features/sides.ts';
import { median, round } from './measure.ts';

const ROUNDS = 3;
const ROUND_SECONDS = 1;
const WARM_UP_SECONDS = 2;

/** Takes the sides in turn, and gives each one's median round. */
async function compare(sides: Side[]): Promise<number[]> {
  const rates = new Map(sides.map((side): [Side, number[]] => [side, []]));
  for (const side of sides) await side(WARM_UP_SECONDS);
  for (let count = 0; count < ROUNDS; count++) {
    for (const [side, all] of rates) all.push(await side(ROUND_SECONDS));
  }
  return Array.from(rates.values(), median);
}

async function time(work: () => Promise<number | void>): Promise<object> {
  const runs: { ms: number; items: number }[] = [];
  while (runs.length < ROUNDS) {
    const startedAtMs = performance.now();
    runs.push({ items: (await work()) ?? 0, ms: performance.now() - startedAtMs });
  }
  const rate = median(runs.map(({ ms, items }) => (items * 1000) / ms));
  return rate > 0 ? { 'a second': round(rate) } : { ms: round(median(runs.map(({ ms }) => ms))) };
}

export async function run(pattern = ''): Promise<void> {
  const chosen = <Value>(all: Record<string, Value>): [string, Value][] =>
    Object.entries(all).filter(([name]) => new RegExp(pattern, 'i').test(name));
  await using rig = await startRig();
  const table: Record<string, object> = {};
  const record = (name: string, result: object): void => {
    table[name] = result;
    console.error(name, result);
  };
  for (const [name, row] of chosen(listRows(rig.backendUrl))) {
    await using opened = new AsyncDisposableStack();
    const sides = await startSides(rig, row, opened);
    const [ours = NaN, peer] = await compare(sides.filter((side) => side !== undefined));
    record(name, { 'a second': round(ours), ...(peer && { peer: round(peer), ratio: round(ours / peer, 2) }) });
  }
  for (const [name, prepare] of chosen(CHORES)) {
    await using opened = new AsyncDisposableStack();
    record(name, await time(await prepare(rig, opened)));
  }
  if (Object.keys(table).length === 0) throw new Error(`No row's name matches "${pattern}".`);
  console.table(table);
}
