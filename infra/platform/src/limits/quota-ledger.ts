import type { Database } from '@fusegate/prisma';

export interface QuotaUse {
  key: string;
  startMs: number;
  endMs: number;
  count: number;
}

/** What lets quotas outlast a restart when there is no Redis. */
export interface QuotaLedger {
  load(nowMs: number): Promise<QuotaUse[]>;
  save(uses: QuotaUse[]): Promise<void>;
}

export function createQuotaLedger({ unscoped }: Database): QuotaLedger {
  return {
    async load(nowMs) {
      await unscoped.quotaUse.deleteMany({ where: { endMs: { lte: nowMs } } });
      return unscoped.quotaUse.findMany();
    },
    async save(uses) {
      await unscoped.$executeRaw`
        INSERT INTO quota_uses (key, start_ms, end_ms, count)
        SELECT * FROM json_to_recordset(${JSON.stringify(uses)}::json) AS u (key text, "startMs" float8, "endMs" float8, count int)
        ON CONFLICT (key) DO UPDATE SET count = greatest(quota_uses.count, excluded.count)`;
    },
  };
}
