import { INSTALLATION } from '../audit/change.ts';
import type { Deps } from '../deps.ts';

/** For identity providers and OAuth clients' documents, which belong to no tenant. */
export function fetchAsInstallation({ egress }: Deps): typeof fetch {
  return egress.fetchFor(
    { tenantId: INSTALLATION, allowHosts: null },
    { maxResponseBytes: 256 * 1024, timeoutMs: 10_000 },
  );
}
