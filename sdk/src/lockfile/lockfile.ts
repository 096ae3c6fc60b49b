// The text of `mcpfusion.lock`: a manifest with everything in a fixed order, and each entry under its name.
import * as z from 'zod';
import { sortKeys, toFields } from '../contracts/diff-rules.ts';
import { isRecord } from '../contracts/is-record.ts';
import { diffManifests, sortChanges, type Change } from '../contracts/diff.ts';
import { Fault } from '../contracts/fault.ts';
import { manifestSchema, type Manifest } from '../contracts/manifest.ts';
import { toRevealedJson } from '../contracts/reveal.ts';

export const LOCKFILE = 'mcpfusion.lock';

/** Raise it when an older CLI would misread the file. Version 1 is MCP Fusion's, which holds digests. */
const LOCKFILE_VERSION = 2;

const LISTS = ['tools', 'prompts', 'resources', 'resourceTemplates'] as const;

const entitlementsSchema = z.object({ network: z.boolean() });

/** What a lockfile says of a connector. */
export interface Surface {
  manifest: Manifest;
  /** `network` is whether any of its code refers to `fetch`. */
  entitlements: z.infer<typeof entitlementsSchema>;
}

export function formatLockfile({ manifest: { warnings: _, ...manifest }, entitlements }: Surface): string {
  const byId = LISTS.map((list) => {
    const entries = (manifest[list] ?? []).map(({ id, ...entry }) => [id, entry]);
    return [list, entries.length > 0 ? Object.fromEntries(entries) : undefined];
  });
  const file = { ...manifest, ...Object.fromEntries(byId), entitlements, lockfileVersion: LOCKFILE_VERSION };
  return `${toRevealedJson(sortKeys(file))}\n`;
}

/** Says why a lockfile is of no use. Writing it anew is then the remedy. */
export interface Unusable {
  problem: string;
}

/** Throws for a lockfile of a newer CLI, which this one must not replace. */
export function parseLockfile(text: string): Surface | Unusable {
  if (text.trim() === '') return { problem: 'is missing' };
  if (/^<{7} /m.test(text)) return { problem: 'holds an unresolved merge conflict' };
  let file: Map<string, unknown>;
  try {
    // Sorting recurses as a comparison does, so it also finds a file that is nested too deeply for one.
    file = toFields(sortKeys(JSON.parse(text)));
  } catch {
    return { problem: 'is not valid JSON' };
  }

  const version = file.get('lockfileVersion');
  if (typeof version === 'number' && version > LOCKFILE_VERSION) {
    throw new Fault(
      'conflict',
      `${LOCKFILE} has format ${version}, and this CLI knows only ${LOCKFILE_VERSION}. Use a newer CLI.`,
    );
  }
  if (version === 1) return { problem: "is in MCP Fusion's format" };
  if (version !== LOCKFILE_VERSION) return { problem: 'has no valid "lockfileVersion"' };

  for (const list of LISTS) {
    const entries = file.get(list) ?? {};
    if (!isRecord(entries)) return { problem: `is damaged at ${list}` };
    file.set(
      list,
      Object.entries(entries).map(([id, entry]) => Object.assign({}, entry, { id })),
    );
  }
  const { data, error } = z
    .object({ manifest: manifestSchema, entitlements: entitlementsSchema })
    .safeParse({ manifest: Object.fromEntries(file), entitlements: file.get('entitlements') });
  if (data) return data;
  // The names below these are lost, since entries were turned into a list.
  const [part, field] = error.issues[0]?.path ?? [];
  return { problem: `is damaged at ${String(part === 'manifest' ? field : part)}` };
}

export function diffSurfaces(before: Surface, after: Surface): Change[] {
  const changes = diffManifests(before.manifest, after.manifest);
  const { network } = after.entitlements;
  if (before.entitlements.network === network) return changes;
  const entitlement: Change = {
    kind: 'connector',
    name: after.manifest.name,
    field: 'entitlements.network',
    severity: network ? 'breaking' : 'safe',
    description: network ? 'now uses the network' : 'no longer uses the network',
  };
  return sortChanges([entitlement, ...changes]);
}
