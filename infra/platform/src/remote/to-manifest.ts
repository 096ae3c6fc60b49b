// Makes a manifest of what an upstream lists, which is outside data. Only known fields are kept. An entry that no client
// could use is left out with a warning, so that it does not cost the server its other tools.
import { hash } from 'node:crypto';
import { Fault, isRecord, manifestSchema, maskStrings, type Manifest } from '@fusegate/sdk/contracts';
import type * as z from 'zod';
import { nestsDeeperThan } from '../nesting.ts';

const MAX_ENTRIES = 5000;
const MAX_LEVELS = 64;
const MAX_WARNINGS = 100;
const MAX_NAME_CHARS = 64;

export interface Listed {
  name: string | undefined;
  version: string | undefined;
  instructions: string | undefined;
  tools: unknown[];
  prompts: unknown[];
  resources: unknown[];
  resourceTemplates: unknown[];
}

type List = 'tools' | 'prompts' | 'resources' | 'resourceTemplates';
type Named = Record<string, unknown> & { name: string };

/** Depends on `key` alone, so that it stays the same from one manifest to the next. */
function withDigest(name: string, key: string): string {
  return `${name.slice(0, MAX_NAME_CHARS - 9)}_${hash('sha256', key).slice(0, 8)}`;
}

function countBy(items: Named[], keyOf: (item: Named) => string): (key: string) => number {
  const groups = Map.groupBy(items, keyOf);
  return (key) => groups.get(key)?.length ?? 0;
}

function toListedName({ name }: Named): string {
  return name.replaceAll(/[^\w-]/g, '_');
}

/** Tools and prompts are listed under names that every client takes. One that is already such a name keeps it. */
function nameCallables(items: Named[]): object[] {
  const count = countBy(items, toListedName);
  return items.map((item) => {
    const plain = toListedName(item);
    const fits = plain.length <= MAX_NAME_CHARS && (plain === item.name || count(plain) === 1);
    const name = fits ? plain : withDigest(plain, item.name);
    const id = /^[\w.-]{1,64}$/.test(item.name) ? item.name : name;
    return { id, upstreamName: id === item.name ? undefined : item.name, listing: { ...item, name } };
  });
}

/** Resources are known by their URIs, and may share a name. */
function nameResources(items: Named[]): object[] {
  const count = countBy(items, ({ name }) => name);
  return items.map((item) => {
    const uri = JSON.stringify([item.uri, item.uriTemplate]);
    const name = count(item.name) === 1 ? item.name : withDigest(item.name, uri);
    return { id: /^[\w.-]{1,64}$/.test(name) ? name : withDigest(toListedName(item), uri), listing: { ...item, name } };
  });
}

export function toManifest(listed: Listed, mask: (text: string) => string): Manifest {
  const warnings: string[] = [];

  function read<Entry extends { id: string; listing: { name: string } }>(
    list: List,
    schema: z.ZodType<Entry>,
    name: (items: Named[]) => object[],
  ): Entry[] {
    if (listed[list].length > MAX_ENTRIES)
      throw new Fault('result_too_large', `The remote server lists more than ${MAX_ENTRIES} ${list}.`);
    const leaveOut = (item: unknown, reason: string): [] => {
      const shown = isRecord(item) && typeof item.name === 'string' ? mask(item.name).slice(0, 100) : '';
      warnings.push(`"${shown.replaceAll(/[^ -~]/g, '?')}" is left out of the ${list}: ${reason}.`);
      return [];
    };
    const items = listed[list].flatMap((item): Named[] => {
      if (nestsDeeperThan(item, MAX_LEVELS)) return leaveOut(item, `it nests deeper than ${MAX_LEVELS} levels`);
      const masked = maskStrings(item, mask);
      if (!isRecord(masked) || typeof masked.name !== 'string') return leaveOut(item, 'it has no name');
      // Some servers write null for what is absent.
      return [
        { ...Object.fromEntries(Object.entries(masked).filter(([, value]) => value !== null)), name: masked.name },
      ];
    });
    const taken = new Set<string>();
    return name(items).flatMap((candidate, at) => {
      const { data: entry, error } = schema.safeParse(candidate);
      if (!entry) return leaveOut(items[at], `its ${String(error?.issues[0]?.path[1] ?? 'name')} is not valid`);
      if (taken.has(entry.id) || taken.has(entry.listing.name)) return leaveOut(items[at], 'its name is taken');
      taken.add(entry.id).add(entry.listing.name);
      return [entry];
    });
  }

  const { tools, prompts, resources, resourceTemplates } = manifestSchema.shape;
  return {
    name: mask(listed.name || 'remote').slice(0, 200),
    version: mask(listed.version || '0').slice(0, 100),
    instructions: listed.instructions && mask(listed.instructions),
    tools: read('tools', tools.element, nameCallables),
    prompts: read('prompts', prompts.unwrap().element, nameCallables),
    resources: read('resources', resources.unwrap().element, nameResources),
    resourceTemplates: read('resourceTemplates', resourceTemplates.unwrap().element, nameResources),
    credentials: {},
    warnings: warnings.length > 0 ? warnings.slice(0, MAX_WARNINGS) : undefined,
  };
}
