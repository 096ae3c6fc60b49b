// `npm run bench` runs the first of these; `npm run bench -- NAME...` runs those named.
import { availableParallelism, cpus } from 'node:os';

const BENCHMARKS = new Map<string, () => Promise<{ run(): Promise<void> }>>([
  ['calls', () => import('./calls.ts')],
  ['policy', () => import('./policy.ts')],
  ['virtual', () => import('./virtual.ts')],
  ['search', () => import('./search.ts')],
  ['accounts', () => import('./accounts.ts')],
  ['targets', () => import('./targets.ts')],
  ['wake', () => import('./wake.ts')],
  ['neighbours', () => import('./neighbours.ts')],
  ['memory', () => import('./memory.ts')],
  ['audit', () => import('./audit.ts')],
  ['remote', () => import('./remote.ts')],
  ['sinks', () => import('./sinks.ts')],
  ['scale', () => import('./scale.ts')],
  ['soak', () => import('./soak.ts')],
]);

const names = process.argv.length > 2 ? process.argv.slice(2) : ['calls'];
console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of names) {
  const load = BENCHMARKS.get(name);
  if (!load) throw new Error(`There is no benchmark "${name}". Choose from: ${[...BENCHMARKS.keys()].join(', ')}.`);
  console.log(`\n${name}`);
  await (await load()).run();
}
