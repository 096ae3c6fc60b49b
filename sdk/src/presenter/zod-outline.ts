// zod 3 and zod/mini do not convert themselves to JSON Schema. This reads as much of their structure as stripping needs.
import type { JsonSchema } from './prune.ts';

/** What either version keeps of a schema's definition. */
interface Definition {
  type?: unknown;
  typeName?: string;
  element?: Zod;
  items?: Zod[];
  rest?: Zod | null;
  valueType?: Zod;
  options?: Zod[];
  left?: Zod;
  right?: Zod;
  innerType?: Zod;
  out?: Zod;
  schema?: Zod;
  effect?: { type: string };
  getter?: () => Zod;
}

interface Zod {
  description?: string;
  shape?: Record<string, Zod>;
  element?: Zod;
  unwrap?(): Zod;
  _def?: Definition;
  _zod?: { def: Definition };
}

/** Only a schema that makes a new copy of itself at each level gets this deep. */
const MAX_DEPTH = 200;

/** The schemas that describe the same value as this one does. What a transform gives has no schema. */
function listMembers(zod: Zod, def: Definition): Zod[] {
  const refined = def.effect?.type === 'transform' ? undefined : def.schema;
  const wrapped = def.innerType ?? def.out ?? refined ?? def.getter?.() ?? zod.unwrap?.();
  return [wrapped, def.left, def.right, def.options].flat().filter((member) => member !== undefined);
}

export function outlineZod(root: object): JsonSchema {
  const $defs: Record<string, JsonSchema> = {};
  /** A schema gets a name once it turns out to hold itself. */
  const ancestors = new Map<object, string | undefined>();
  let named = 0;

  function describe(zod: Zod): JsonSchema {
    const def = zod._zod?.def ?? zod._def ?? {};
    const identity = def.getter ?? zod;
    if (ancestors.has(identity)) {
      const name = ancestors.get(identity) ?? `schema${++named}`;
      ancestors.set(identity, name);
      return { $ref: `#/$defs/${name}` };
    }
    if (ancestors.size > MAX_DEPTH) throw new TypeError('This schema has no end. Let z.lazy() give one same schema.');
    ancestors.set(identity, undefined);
    const node = { description: zod.description, ...describeParts(zod, def) };
    const name = ancestors.get(identity);
    ancestors.delete(identity);
    if (name) $defs[name] = node;
    return node;
  }

  function describeParts(zod: Zod, def: Definition): JsonSchema {
    const element = zod.element ?? def.element;
    if (zod.shape) {
      return { properties: Object.fromEntries(Object.entries(zod.shape).map(([key, one]) => [key, describe(one)])) };
    }
    if (def.valueType && (def.type === 'record' || def.typeName === 'ZodRecord')) {
      return { additionalProperties: describe(def.valueType) };
    }
    if (element) return { items: describe(element) };
    if (def.items) return { prefixItems: def.items.map(describe), items: def.rest ? describe(def.rest) : undefined };
    const members = listMembers(zod, def);
    return members.length > 0 ? { anyOf: members.map(describe) } : {};
  }

  const outline = describe(root);
  return named > 0 ? { ...outline, $defs } : outline;
}
