import { isRecord } from '../values.ts';
import type { Reader } from './reader.ts';

/** The keywords of JSON Schema that say where keys are declared. */
export interface JsonSchema {
  description?: string;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  prefixItems?: JsonSchema[];
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  allOf?: JsonSchema[];
  $ref?: string;
  $defs?: Record<string, JsonSchema>;
}

/**
 * Removes from valid data the keys that its schema does not name. Where a schema names none (a record, `unknown`, the
 * result of a transform), the author has declared the whole value. In a union, a key of any member is declared.
 */
export function compilePruner(root: JsonSchema): Reader {
  function follow(ref: string): JsonSchema {
    if (ref === '#') return root;
    const name = ref.replace('#/$defs/', '');
    const target =
      root.$defs?.[name] ?? root.$defs?.[decodeURIComponent(name).replaceAll('~1', '/').replaceAll('~0', '~')];
    // Going on without it would leave that part of the data unstripped.
    if (!target) throw new TypeError(`The reference "${ref}" is not in the Presenter's schema.`);
    return target;
  }

  function expand(nodes: (JsonSchema | undefined)[], into = new Set<JsonSchema>()): Set<JsonSchema> {
    for (const node of nodes) {
      if (!node || into.has(node)) continue;
      expand([node.$ref ? follow(node.$ref) : [], node.anyOf, node.oneOf, node.allOf].flat(), into.add(node));
    }
    return into;
  }

  // Compiled on first use, since a schema can contain itself.
  function lazily(nodes: (JsonSchema | undefined)[]): Reader {
    let prune: Reader | undefined;
    return (value) => (prune ??= compile([...expand(nodes)]))(value);
  }

  function compile(nodes: JsonSchema[]): Reader {
    const objects = nodes.flatMap((node) => (node.properties ? [node.properties] : []));
    const declared = new Map(
      objects.flatMap(Object.keys).map((key) => [key, lazily(objects.map((properties) => properties[key]))]),
    );
    const rest = nodes.flatMap(({ properties, additionalProperties: more }) =>
      typeof more === 'object' && (!properties || Object.keys(more).length > 0) ? [more] : [],
    );
    const pruneRest = rest.length > 0 ? lazily(rest) : undefined;
    const items = nodes.flatMap((node) => [node.items ?? [], node.prefixItems ?? []].flat());
    const pruneItem = lazily(items);

    return (value) => {
      if (Array.isArray(value)) return items.length > 0 ? value.map(pruneItem) : value;
      if (!isRecord(value) || value instanceof Date || (objects.length === 0 && !pruneRest)) return value;
      const kept: Record<string, unknown> = {};
      for (const key of Object.keys(value)) {
        const prune = declared.get(key) ?? pruneRest;
        if (prune && key !== '__proto__') kept[key] = prune(value[key]);
      }
      return kept;
    };
  }

  return lazily([root]);
}
