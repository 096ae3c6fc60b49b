// Classifies what changed between two manifests. A change is safe or cosmetic only where a rule says so, and anything
// unforeseen is risky. A manifest is what a connector declares: a change within a handler's code does not show here.
import { compareBehaviors, keyedBy } from './diff-behavior.ts';
import {
  always,
  compareFields,
  delta,
  differing,
  isSame,
  members,
  SEVERITIES,
  show,
  toFields,
  toList,
  type Delta,
  type Pair,
  type Rule,
  type Severity,
} from './diff-rules.ts';
import { compareInputs, compareOutputs } from './diff-schema.ts';
import type { Manifest, ManifestTool } from './manifest.ts';

export { SEVERITIES, type Severity };

/** One difference between two manifests. */
export interface Change extends Delta {
  kind: 'connector' | 'tool' | 'prompt' | 'resource' | 'resource template' | 'credential';
  /** The id of the tool, prompt or resource, the key of the credential, or the name of the connector. */
  name: string;
}

const compareNothing: Rule = () => [];

/** Spelling out MCP's default for a hint changes nothing. */
function hint(label: string, { unset, severity }: { unset: boolean; severity: Severity }): Rule {
  return (pair) => always((pair.before ?? unset) === (pair.after ?? unset) ? 'cosmetic' : severity, label)(pair);
}

function compareAnnotations(pair: Pair): Delta[] {
  return compareFields(pair, {
    title: always('cosmetic', 'title'),
    readOnlyHint: hint('read-only flag', { unset: false, severity: 'breaking' }),
    destructiveHint: hint('destructive flag', { unset: true, severity: 'breaking' }),
    idempotentHint: hint('idempotent flag', { unset: false, severity: 'risky' }),
    openWorldHint: hint('open-world flag', { unset: true, severity: 'risky' }),
  });
}

function requiredFlag(label: string): Rule {
  return (pair) =>
    pair.after ? delta(pair, 'breaking', `${label} is now required`) : delta(pair, 'safe', `${label} is not required`);
}

function comparePromptArguments(list: Pair): Delta[] {
  const deltas = differing(keyedBy('name', list)).flatMap(({ key, ...pair }) => {
    const label = `argument ${show(key)}`;
    if (!pair.after) return delta(pair, 'breaking', `${label} removed`);
    if (pair.before)
      return compareFields(pair, {
        description: always('cosmetic', `description of ${label}`),
        required: requiredFlag(label),
      });
    return toFields(pair.after).get('required')
      ? delta(pair, 'breaking', `required ${label} added`)
      : delta(pair, 'safe', `optional ${label} added`);
  });
  // Some clients pass arguments by position. A name given twice would hide one of its entries from the above.
  const names = (items: unknown): unknown[] => toList(items).map((item) => toFields(item).get('name'));
  const [old, now] = [names(list.before), names(list.after)];
  const keepsOrder = isSame(old, now.slice(0, old.length)) && new Set(now).size === now.length;
  const isExplained = keepsOrder || deltas.some(({ severity }) => severity === 'breaking');
  return isExplained
    ? deltas
    : [...deltas, ...always('risky', 'order of arguments')({ ...list, before: old, after: now })];
}

function compareListings(pair: Pair): Delta[] {
  return compareFields(pair, {
    name: always('breaking', 'listed name'),
    title: always('cosmetic', 'title'),
    description: always('cosmetic', 'description'),
    icons: always('cosmetic', 'icons'),
    inputSchema: compareInputs,
    outputSchema: compareOutputs,
    annotations: compareAnnotations,
    arguments: comparePromptArguments,
    uri: always('breaking', 'URI'),
    uriTemplate: always('breaking', 'URI template'),
    mimeType: always('breaking', 'media type'),
  });
}

function compareStates(pair: Pair): Delta[] {
  if (pair.before === undefined) return delta(pair, 'breaking', `now offered only in the states ${show(pair.after)}`);
  if (pair.after === undefined) return delta(pair, 'risky', 'now offered in every state');
  return members('state', { gained: 'risky', lost: 'breaking' })(pair);
}

function compareEntries(pair: Pair): Delta[] {
  if (pair.before === undefined) return delta(pair, 'safe', 'added');
  if (pair.after === undefined) return delta(pair, 'breaking', 'removed');
  return compareFields(pair, {
    id: always('breaking', 'name'),
    listing: compareListings,
    states: compareStates,
    behavior: compareBehaviors,
  });
}

function compareCredentials(pair: Pair): Delta[] {
  if (pair.after === undefined) return delta(pair, 'risky', 'removed');
  if (pair.before === undefined) {
    return toFields(pair.after).get('required')
      ? delta(pair, 'breaking', 'added, and required')
      : delta(pair, 'safe', 'added');
  }
  return compareFields(pair, {
    label: always('cosmetic', 'label'),
    description: always('cosmetic', 'description'),
    type: always('risky', 'type'),
    required: requiredFlag('it'),
    sensitive: (flag) =>
      flag.after ? delta(flag, 'safe', 'now masked in results') : delta(flag, 'risky', 'no longer masked in results'),
  });
}

function compareEach(kind: Change['kind'], byName: Pair, rule: Rule): Change[] {
  return differing(byName).flatMap(({ key, before, after }) =>
    rule({ field: '', before, after }).map((found) => ({ kind, name: key, ...found })),
  );
}

const ENTRY_KINDS = [
  ['tools', 'tool'],
  ['prompts', 'prompt'],
  ['resources', 'resource'],
  ['resourceTemplates', 'resource template'],
] as const;

/** The changes from one manifest to the next, most severe first. The order of tools, and `warnings`, do not count. */
export function diffManifests(before: Manifest, after: Manifest): Change[] {
  const part = (key: keyof Manifest): Pair => ({ field: '', before: before[key], after: after[key] });
  const own = compareFields(
    { field: '', before, after },
    {
      ...Object.fromEntries(ENTRY_KINDS.map(([key]) => [key, compareNothing])),
      credentials: compareNothing,
      warnings: compareNothing,
      name: always('cosmetic', 'name'),
      version: always('cosmetic', 'version'),
      instructions: always('risky', 'instructions'),
      fsm: always('risky', 'state machine'),
    },
  );
  return sortChanges([
    ...own.map((found): Change => ({ kind: 'connector', name: after.name, ...found })),
    ...ENTRY_KINDS.flatMap(([key, kind]) => compareEach(kind, keyedBy('id', part(key)), compareEntries)),
    ...compareEach('credential', part('credentials'), compareCredentials),
  ]);
}

/** Most severe first, and otherwise in the order given. */
export function sortChanges<Item extends { severity: Severity }>(changes: Item[]): Item[] {
  return changes.toSorted((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity));
}

/** A tool as a manifest holds it, or as `mcpfusion.lock` does under `tools`. */
export type ToolContract = Omit<ManifestTool, 'id'> & { id?: string };

/** What {@link diffContracts} gives. */
export interface ContractDiff {
  toolName: string;
  deltas: (Omit<Delta, 'severity'> & { category: 'surface' | 'behavior'; severity: Uppercase<Severity> })[];
  /** `COSMETIC` also when nothing changed. */
  maxSeverity: Uppercase<Severity>;
  /** Whether anything changed. */
  digestChanged: boolean;
  /** Whether no change is breaking. */
  isBackwardsCompatible: boolean;
}

const IN_CAPITALS = { cosmetic: 'COSMETIC', safe: 'SAFE', risky: 'RISKY', breaking: 'BREAKING' } as const;

/** Classifies the changes between two versions of one tool. */
export function diffContracts(before: ToolContract, after: ToolContract): ContractDiff {
  const deltas = sortChanges(compareEntries({ field: '', before, after }));
  const worst = deltas[0]?.severity ?? 'cosmetic';
  return {
    toolName: after.id ?? after.listing.name,
    deltas: deltas.map((found) => ({
      ...found,
      category: found.field.startsWith('behavior') ? 'behavior' : 'surface',
      severity: IN_CAPITALS[found.severity],
    })),
    maxSeverity: IN_CAPITALS[worst],
    digestChanged: deltas.length > 0,
    isBackwardsCompatible: worst !== 'breaking',
  };
}
