// `npm run bench` runs the first of these; `npm run bench -- NAME [ARGUMENT...]` runs another.
import { availableParallelism, cpus } from 'node:os';

const BENCHMARKS = new Map<string, () => Promise<{ run(...args: string[]): Promise<void> }>>([
  ['calls', () => import('./calls.ts')],
  ['policy', () => import('./policy.ts')],
  ['virtual', () => import('./virtual.ts')],
  ['search', () => import('./search.ts')],
  ['accounts', () => import('./accounts.ts')],
  ['features', () => import('./features.ts')],
  ['wake', () => import('./wake.ts')],
  ['neighbours', () => import('./neighbours.ts')],
  ['memory', () => import('./memory.ts')],
  ['audit', () => import('./audit.ts')],
  ['remote', () => import('./remote.ts')],
  ['sinks', () => import('./sinks.ts')],
  ['scale', () => import('./scale.ts')],
  ['soak', () => import('./soak.ts')],
]);

const [name = 'calls', ...args] = process.argv.slice(2);
const load = BENCHMARKS.get(name);
if (!load) throw new Error(`There is no benchmark "${name}". Choose from: ${[...BENCHMARKS.keys()].join(', ')}.`);
console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}\n\n${name}`);
await (await load()).run(...args);
