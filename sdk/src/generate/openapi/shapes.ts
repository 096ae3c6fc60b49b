// Reduces a schema to one level of plain facts. `allOf` is merged; `oneOf` and `anyOf` widen to whatever any member
// allows, since many MCP clients cannot read them, and the API checks the combination anyway.
import { isRecord } from '../../values.ts';
import { Unsupported, type Document, type Node } from './document.ts';

const MAX_NESTING = 64;
const TYPES = ['string', 'integer', 'number', 'boolean', 'array', 'object'];
const BOUNDS = ['minimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems'] as const;

export interface Shape {
  /** Of the component that it came from. */
  name?: string;
  /** Empty for any type. Never holds `null`. */
  types: string[];
  nullable: boolean;
  /** It allows nothing but `null`. */
  onlyNull?: boolean;
  description?: unknown;
  format?: unknown;
  default?: unknown;
  readOnly: boolean;
  /** `writeOnly`, or in the format `password`. */
  secret: boolean;
  enum?: unknown[];
  bounds: Partial<Record<(typeof BOUNDS)[number], number>>;
  /** These hold schemas that are not yet read. Shapes that add no property to a component share its map. */
  properties: ReadonlyMap<string, unknown>;
  required: unknown[];
  additional?: unknown;
  items?: unknown;
}

export type ShapeOf = (schema: unknown) => Shape;

function combine(keyword: 'allOf' | 'anyOf', schemas: unknown[]): unknown {
  const distinct = [...new Set(schemas.filter((schema) => schema !== undefined))];
  return distinct.length > 1 ? { [keyword]: distinct } : distinct[0];
}

function mergeProperties(keyword: 'allOf' | 'anyOf', shapes: Shape[]): Pick<Shape, 'name' | 'properties'> {
  const [first, ...others] = shapes.filter(({ properties }) => properties.size > 0);
  if (first && others.length === 0) return { name: first.name, properties: first.properties };
  const entries = shapes.flatMap(({ properties }) => [...properties]);
  const schemas = new Map(entries.map(([key]): [string, unknown[]] => [key, []]));
  for (const [key, schema] of entries) schemas.get(key)?.push(schema);
  return { properties: new Map([...schemas].map(([key, all]) => [key, combine(keyword, all)])) };
}

function firstOf<Key extends keyof Shape>(shapes: Shape[], key: Key): Shape[Key] | undefined {
  return shapes.find((shape) => shape[key] !== undefined)?.[key];
}

function intersect(shapes: Shape[]): Shape {
  const items = shapes.map((shape) => shape.items);
  return {
    ...mergeProperties('allOf', shapes),
    types: shapes.find(({ types }) => types.length > 0)?.types ?? [],
    nullable: shapes.some(({ nullable }) => nullable),
    onlyNull: shapes.some(({ onlyNull }) => onlyNull),
    description: firstOf(shapes, 'description'),
    format: firstOf(shapes, 'format'),
    default: firstOf(shapes, 'default'),
    readOnly: shapes.some(({ readOnly }) => readOnly),
    secret: shapes.some(({ secret }) => secret),
    enum: firstOf(shapes, 'enum'),
    bounds: Object.fromEntries(shapes.flatMap(({ bounds }) => Object.entries(bounds))),
    required: [...new Set(shapes.flatMap(({ required }) => required))],
    additional: shapes.find(({ additional }) => additional)?.additional ?? firstOf(shapes, 'additional'),
    items: combine('allOf', items),
  };
}

function unite(members: Shape[]): Shape {
  const shapes = members.filter(({ onlyNull }) => !onlyNull);
  const nullable = members.some((shape) => shape.nullable);
  if (shapes.length <= 1) return { ...intersect(shapes), nullable };
  const demands = new Map<unknown, number>();
  for (const key of shapes.flatMap(({ required }) => required)) demands.set(key, (demands.get(key) ?? 0) + 1);
  const freeForm = shapes.some(({ types, properties }) => types.includes('object') && properties.size === 0);
  const items = shapes.map((shape) => shape.items ?? (shape.types.includes('array') ? {} : undefined));
  return {
    ...mergeProperties('anyOf', shapes),
    types: shapes.every(({ types }) => types.length > 0) ? [...new Set(shapes.flatMap(({ types }) => types))] : [],
    nullable,
    description: firstOf(shapes, 'description'),
    readOnly: shapes.every(({ readOnly }) => readOnly),
    secret: shapes.some(({ secret }) => secret),
    enum: shapes.every((shape) => shape.enum) ? [...new Set(shapes.flatMap((shape) => shape.enum))] : undefined,
    bounds: {},
    required: [...demands].flatMap(([key, count]) => (count === shapes.length ? [key] : [])),
    additional: freeForm || shapes.some(({ additional }) => additional) || undefined,
    items: combine('anyOf', items),
  };
}

function readBounds(node: Node): Shape['bounds'] {
  const bounds: Shape['bounds'] = {};
  for (const key of BOUNDS) {
    const stated = node[key];
    const value = typeof stated === 'string' ? Number.parseFloat(stated.slice(0, 30)) : stated;
    if (typeof value !== 'number' || !Number.isFinite(value)) continue;
    if (key === 'minimum' || key === 'maximum' || (Number.isSafeInteger(value) && value >= 0)) bounds[key] = value;
  }
  return bounds;
}

function readOwn(document: Document, node: Node): Shape {
  document.spend(8);
  const stated = Array.isArray(node.type) ? document.list(node.type) : [node.type];
  const values = node.const === undefined ? document.list(node.enum) : [node.const];
  const implied = node.properties ? ['object'] : node.items ? ['array'] : [];
  const types = stated.includes('file') ? ['string'] : TYPES.filter((type) => stated.includes(type));
  // Unquoted in YAML, the type "null" is the value null.
  const hasNullType = stated.includes('null') || stated.includes(null);
  return {
    types: types.length > 0 ? types : implied,
    nullable: hasNullType || node.nullable === true || node['x-nullable'] === true,
    onlyNull: hasNullType && types.length === 0,
    description: node.description,
    format: node.type === 'file' || (node.contentMediaType && !node.contentEncoding) ? 'binary' : node.format,
    default: node.default,
    readOnly: node.readOnly === true,
    secret: node.writeOnly === true || node.format === 'password',
    enum: values.length > 0 ? values : undefined,
    bounds: readBounds(node),
    properties: new Map(document.entries(node.properties)),
    required: [...new Set(document.list(node.required))],
    additional: node.additionalProperties ?? (node.patternProperties ? true : undefined),
    // A tuple's members differ, so its items may be anything.
    items: Array.isArray(node.items) || node.prefixItems ? {} : node.items,
  };
}

export function shapeReader(document: Document): ShapeOf {
  const known = new Map<Node, Shape>();
  const open = new Set<Node>();
  const anything: Node = {};
  let cycles = 0;

  function charge(shapes: Shape[]): Shape[] {
    for (const shape of shapes) {
      document.spend(4 + shape.properties.size + shape.required.length + (shape.enum?.length ?? 0));
    }
    return shapes;
  }

  function compose(node: Node): Shape {
    const parts = document.list(node.allOf).map(shapeOf);
    if (typeof node.$ref === 'string') {
      const target = shapeOf(document.follow(node.$ref));
      parts.push({ ...target, name: target.name ?? node.$ref.slice(node.$ref.lastIndexOf('/') + 1) });
    }
    for (const members of [document.list(node.oneOf), document.list(node.anyOf)]) {
      if (members.length > 0) parts.push(unite(charge(members.map(shapeOf))));
    }
    const own = readOwn(document, node);
    return parts.length === 0 ? own : intersect(charge([own, ...parts]));
  }

  function shapeOf(schema: unknown): Shape {
    document.spend(1);
    const node = isRecord(schema) ? schema : anything;
    const cached = known.get(node);
    if (cached) return cached;
    // A base that lists its subtypes, each of which extends it. The base's own part is all that they need.
    if (open.has(node)) {
      cycles++;
      return readOwn(document, node);
    }
    if (open.size === MAX_NESTING) throw new Unsupported(`its schemas extend each other over ${MAX_NESTING} deep`);
    const cyclesBefore = cycles;
    try {
      open.add(node);
      const shape = compose(node);
      // Inside a cycle, the result depends on where the cycle was entered.
      if (cycles === cyclesBefore || open.size === 1) known.set(node, shape);
      return shape;
    } finally {
      open.delete(node);
    }
  }

  return shapeOf;
}
