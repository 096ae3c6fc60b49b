// Some clients drop a tool, or all of a server's tools, over a valid schema that they do not expect: a `$ref`, an array
// without `items`, a combinator at the root. Each is rewritten where that keeps its meaning, and reported where not.
import { isRecord, type Manifest } from '@fusegate/sdk/contracts';

type Schema = Record<string, unknown>;

/** What inlining may still copy, as JSON. All the tools of a manifest share it. */
interface Room {
  chars: number;
}

/** Inlining can grow a schema exponentially. */
const MAX_COPIED_CHARS = 1_000_000;
const MAX_NODES = 5000;
const MAX_LEVELS = 40;
const ONE_SCHEMA = [
  'items',
  'additionalProperties',
  'not',
  'if',
  'then',
  'else',
  'contains',
  'propertyNames',
  'unevaluatedItems',
  'unevaluatedProperties',
];
const LIST_OF_SCHEMAS = ['allOf', 'anyOf', 'oneOf', 'prefixItems', 'items'];
const MAP_OF_SCHEMAS = ['properties', 'patternProperties', 'dependentSchemas'];
const COMBINATORS = ['allOf', 'anyOf', 'oneOf'];
const ANNOTATIONS = ['title', 'description', 'default', 'examples', 'deprecated', '$schema'];
const MERGEABLE = [...ANNOTATIONS, 'type', 'properties', 'required'];

function mapChildren(schema: Schema, keywords: string[], map: (child: Schema) => Schema): Schema {
  const visit = (child: unknown): unknown => (isRecord(child) ? map(child) : child);
  return Object.fromEntries(
    Object.entries(schema).map(([key, value]) => {
      if (Array.isArray(value)) return [key, LIST_OF_SCHEMAS.includes(key) ? value.map(visit) : value];
      if (!keywords.includes(key) || !isRecord(value)) return [key, ONE_SCHEMA.includes(key) ? visit(value) : value];
      return [key, Object.fromEntries(Object.entries(value).map(([name, child]) => [name, visit(child)]))];
    }),
  );
}

function follow(root: Schema, reference: string): Schema {
  const steps = reference.startsWith('#/') ? reference.split('/').slice(1) : undefined;
  const keys = steps?.map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'));
  const target = keys?.reduce<unknown>(
    (at, key) => (typeof at === 'object' && at && Object.hasOwn(at, key) ? Reflect.get(at, key) : undefined),
    root,
  );
  if (!isRecord(target)) throw new RangeError('a reference that leads outside the schema');
  return target;
}

/** Throws when a reference is remote or circular, or the result would be too large. */
function inlineReferences(root: Schema, room: Room): Schema {
  let nodes = 0;
  function inline(schema: Schema, level: number): Schema {
    if (++nodes > MAX_NODES || level > MAX_LEVELS || ('$id' in schema && level > 0))
      throw new RangeError('cannot be inlined');
    const { $ref, $defs, definitions, ...rest } = schema;
    const own = mapChildren(rest, MAP_OF_SCHEMAS, (child) => inline(child, level + 1));
    if (typeof $ref !== 'string') return own;
    const source = follow(root, $ref);
    if (room.chars < 0 || (room.chars -= JSON.stringify(source).length) < 0) throw new RangeError('too much to copy');
    const target = inline(source, level + 1);
    if (Object.keys(own).every((key) => ANNOTATIONS.includes(key) || own[key] === target[key]))
      return { ...target, ...own };
    return { ...own, allOf: [target, own.allOf ?? []].flat() };
  }
  return inline(root, 0);
}

function addItems(schema: Schema, level = 0): Schema {
  if (level > MAX_LEVELS) return schema;
  const repaired = mapChildren(schema, [...MAP_OF_SCHEMAS, '$defs', 'definitions'], (child) =>
    addItems(child, level + 1),
  );
  const isBare = [schema.type].flat().includes('array') && !('items' in schema) && !('unevaluatedItems' in schema);
  return isBare ? { ...repaired, items: {} } : repaired;
}

/** Plain objects that must all hold, and that share no property, say the same as one object. */
function mergeRoot(schema: Schema): Schema {
  const [keyword, ...others] = COMBINATORS.filter((key) => key in schema);
  if (!keyword || others.length > 0) return schema;
  const { [keyword]: members, ...own } = schema;
  if (!Array.isArray(members) || (keyword !== 'allOf' && members.length !== 1)) return schema;
  const parts: unknown[] = [...members, own];
  const isPlain = (part: unknown): part is Schema =>
    isRecord(part) && (part.type ?? 'object') === 'object' && Object.keys(part).every((key) => MERGEABLE.includes(key));
  if (!parts.every(isPlain)) return schema;
  const properties = parts.flatMap((part) => Object.entries(part.properties ?? {}));
  if (new Map(properties).size < properties.length) return schema;
  const required = [...new Set(parts.flatMap((part) => part.required ?? []))];
  return { ...own, properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

export function toPortableSchema(
  original: Schema,
  room: Room = { chars: MAX_COPIED_CHARS },
): { schema: Schema; problems: string[] } {
  const problems: string[] = [];
  let schema = original;
  try {
    if (JSON.stringify(original).includes('"$ref":')) schema = inlineReferences(original, room);
  } catch {
    problems.push('a "$ref" that is circular, remote or too large to inline');
  }
  schema = mergeRoot(addItems(schema));
  problems.push(...COMBINATORS.filter((key) => key in schema).map((key) => `"${key}" at its root`));
  return { schema, problems };
}

export function withPortableSchemas(manifest: Manifest): Manifest {
  const warnings = [...(manifest.warnings ?? [])];
  const room = { chars: MAX_COPIED_CHARS };
  const tools = manifest.tools.map((tool) => {
    const { schema, problems } = toPortableSchema(tool.listing.inputSchema, room);
    if (problems.length > 0) {
      warnings.push(
        `The input schema of ${tool.id} has ${problems.join(' and ')}. Some clients will refuse this tool, or the whole server.`,
      );
    }
    return { ...tool, listing: { ...tool.listing, inputSchema: { ...schema, type: 'object' as const } } };
  });
  return { ...manifest, tools, warnings: warnings.length > 0 ? warnings.slice(0, 100) : undefined };
}
