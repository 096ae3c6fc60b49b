import { compilePatterns } from '@fusegate/platform';
import * as z from 'zod';
import type { Deps } from '../deps.ts';
import { loadOffered } from '../virtual/tools.ts';

export const warningsSchema = z.array(z.string()).describe('What was accepted but is probably a mistake');

/** One warning for each pattern that matches nothing that the server offers. */
export async function warnOfIdlePatterns(
  { db }: Pick<Deps, 'db'>,
  { tenantId, serverId }: { tenantId: string; serverId: string },
  patterns: string[],
): Promise<string[]> {
  if (patterns.length === 0) return [];
  const manifest = await db.asTenant(tenantId, (tx) => loadOffered(tx, serverId));
  const { tools = [], prompts = [], resources = [], resourceTemplates = [] } = manifest ?? {};
  const offers = [...tools, ...prompts, ...resources, ...resourceTemplates].map(({ id, listing }) => ({
    id,
    name: listing.name,
  }));
  return [...new Set(patterns)]
    .filter((pattern) => pattern !== '*' && !offers.some(compilePatterns([pattern])))
    .map((pattern) => `The pattern "${pattern}" matches no tool, prompt or resource that is deployed now.`);
}
