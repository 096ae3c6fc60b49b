import { healthSchema } from '@fusegate/platform/telemetry';
import type { Deps } from '../deps.ts';
import type { Api } from './shapes.ts';

export function addHealthRoute(api: Api, { readHealth }: Deps): void {
  api.get('/health', {
    config: { needs: 'operator' },
    schema: { summary: 'Show stores, nodes, workers, the audit backlog and sink lag', response: { 200: healthSchema } },
    handler: () => readHealth(),
  });
}
