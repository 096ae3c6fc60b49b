import type { Gate, LimitStore } from './admission.ts';

/** A node that has not reported for this long is taken to have died, and its calls with it. */
export const REPORT_LIFE_MS = 15_000;

/** This node's calls under each cap on concurrent calls. */
export interface Running {
  count(limitId: string): number;
  change(gate: Gate, by: 1 | -1): void;
}

/** Reports are totals, not changes, so a lost one is put right by the next. */
export function createRunning(report: LimitStore['report']): Running {
  const counts = new Map<string, { tenantId: string; count: number }>();
  const fallen = new Map<string, string>();
  const count = (limitId: string): number => counts.get(limitId)?.count ?? 0;
  let heartbeat: NodeJS.Timeout | undefined;

  function reportFallen(): void {
    for (const [id, tenantId] of fallen) report?.(tenantId, id, count(id));
    fallen.clear();
  }

  function reportAll(): void {
    for (const [id, entry] of counts) report?.(entry.tenantId, id, entry.count);
    heartbeat = counts.size > 0 ? heartbeat?.refresh() : undefined;
  }

  return {
    count,
    change({ tenantId, limits }, by) {
      for (const limit of limits) {
        if (!('concurrent' in limit)) continue;
        const next = count(limit.id) + by;
        if (next > 0) counts.set(limit.id, { tenantId, count: next });
        else counts.delete(limit.id);
        if (!report) continue;
        heartbeat ??= setTimeout(reportAll, REPORT_LIFE_MS / 3).unref();
        if (by < 0 && fallen.size === 0) setImmediate(reportFallen);
        if (by < 0) fallen.set(limit.id, tenantId);
      }
    },
  };
}
