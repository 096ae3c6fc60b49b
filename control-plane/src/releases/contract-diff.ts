// A manifest is the tenant's to write and this runs on the thread that serves calls, so both the work and the answer
// are capped. What is too large to compare counts as risky.
import type { Server } from '@fusegate/prisma';
import { countsSchema, diffManifests, reveal, SEVERITIES, type Change, type Manifest } from '@fusegate/sdk/contracts';
import * as z from 'zod';

/** Of what differs between the two manifests, as JSON. */
export const MAX_COMPARED_CHARS = 1_000_000;
export const MAX_LISTED_CHANGES = 1000;
const MAX_DESCRIPTION_CHARS = 1000;
/** Of all the changes' values together. */
const MAX_VALUE_CHARS = 2 * MAX_COMPARED_CHARS;
const LISTS = ['tools', 'prompts', 'resources', 'resourceTemplates'] as const;

export const contractDiffSchema = z.object({
  counts: countsSchema,
  changes: z
    .array(
      z.object({
        severity: z.enum(SEVERITIES),
        kind: z.enum(['connector', 'tool', 'prompt', 'resource', 'resource template', 'credential']),
        name: z.string(),
        field: z.string(),
        description: z.string(),
        before: z.string().optional().describe('The old value, as JSON'),
        after: z.string().optional().describe('The new value, as JSON'),
      }),
    )
    .describe(`The ${MAX_LISTED_CHANGES} most severe`),
});

export type Counts = z.infer<typeof countsSchema>;

function withoutShared(manifest: Manifest, other: Manifest): Manifest {
  const lists = LISTS.map((list) => {
    const known = new Set(other[list]?.map((entry) => JSON.stringify(entry)));
    return [list, manifest[list]?.filter((entry) => !known.has(JSON.stringify(entry)))];
  });
  return { ...manifest, ...Object.fromEntries(lists) };
}

/** With nothing `before`, everything is new. */
export function compareContracts(before: Manifest | undefined, after: Manifest): Change[] {
  const base = before ?? { name: after.name, version: after.version, tools: [], credentials: {} };
  const [old, now] = [withoutShared(base, after), withoutShared(after, base)];
  // A new entry is reported whole, without being read.
  const compared = before ? [old, now] : { ...now, ...Object.fromEntries(LISTS.map((list) => [list, []])) };
  if (JSON.stringify(compared).length <= MAX_COMPARED_CHARS) return diffManifests(old, now);
  const description = 'too much changed to compare here; for a connector, run "mcpfusion lock --check" in its project';
  return [{ severity: 'risky', kind: 'connector', name: after.name, field: '', description }];
}

/** Whatever an outsider words anew, an agent may take as an instruction. So none of it is called cosmetic or safe. */
export function compareOn({ kind }: Pick<Server, 'kind'>, before: Manifest | undefined, after: Manifest): Change[] {
  const changes = compareContracts(before, after);
  if (kind !== 'remote') return changes;
  return changes.map((change) => (change.severity === 'breaking' ? change : { ...change, severity: 'risky' }));
}

export function countChanges(changes: Change[]): Counts {
  const counts = { breaking: 0, risky: 0, safe: 0, cosmetic: 0 };
  for (const { severity } of changes) counts[severity]++;
  return counts;
}

export function describeChanges(changes: Change[]): z.infer<typeof contractDiffSchema> {
  let roomChars = MAX_VALUE_CHARS;
  function toJson(value: unknown): string | undefined {
    if (value === undefined || roomChars < 0) return undefined;
    const json = reveal(JSON.stringify(value));
    roomChars -= json.length;
    return roomChars < 0 ? undefined : json;
  }
  const cut = (text: string): string => reveal(text.slice(0, MAX_DESCRIPTION_CHARS).toWellFormed());
  return {
    counts: countChanges(changes),
    changes: changes.slice(0, MAX_LISTED_CHANGES).map(({ severity, kind, name, field, description, ...values }) => ({
      severity,
      kind,
      name: cut(name),
      field: cut(field),
      description: cut(description),
      before: toJson(values.before),
      after: toJson(values.after),
    })),
  };
}
