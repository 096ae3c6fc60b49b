import type { Backends } from '@fusegate/platform';
import type { Deps } from '../deps.ts';
import { keepCheckpoints } from './checkpoint.ts';
import { pruneAuditLogs } from './prune.ts';

const CHECKPOINT_EVERY_MS = 5 * 60_000;
const PRUNE_EVERY_MS = 3_600_000;

export function startAuditUpkeep(
  deps: Pick<Deps, 'db' | 'keyring' | 'now' | 'log'>,
  jobs: Backends['jobs'],
): AsyncDisposable {
  const running = new AsyncDisposableStack();
  running.use(jobs.repeat('audit-checkpoints', CHECKPOINT_EVERY_MS, () => keepCheckpoints(deps)));
  running.use(jobs.repeat('audit-pruning', PRUNE_EVERY_MS, (signal) => pruneAuditLogs(deps, signal)));
  return running;
}
