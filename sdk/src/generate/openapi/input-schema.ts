// The JSON Schema of an input. It has no references, which many clients cannot read, so it is cut where it would recur
// or grow large, and takes any object there. Patterns are left to the API: they are a stranger's regular expressions.
import type { InputSchema } from '../plan.ts';
import { orAbsent } from '../source.ts';
import type { Reading } from './reading.ts';
import type { Shape } from './shapes.ts';

const DEPTHS = [8, 4, 3, 2];
const MAX_NODES = 300;
const MAX_ENUM_VALUES = 300;
const MAX_DESCRIPTION = 400;

const FILE: InputSchema[] = [
  { type: 'string', description: "The file's text" },
  {
    type: 'object',
    properties: { base64: { type: 'string' }, filename: { type: 'string' }, contentType: { type: 'string' } },
    required: ['base64'],
    additionalProperties: false,
  },
];

export function fileSchema(description: string | undefined): InputSchema {
  return { description, anyOf: FILE };
}

interface Walk {
  reading: Reading;
  maxDepth: number;
  /** Once this is spent, the walk is cut short and thrown away. */
  nodesLeft: number;
  /** What identifies each object and array above. */
  above: unknown[];
  tenantAt: string[][];
}

/** The keys that lead to a value. Those of a map have none, so a tenant field there is refused, and not filled in. */
type Path = string[] | undefined;

function hasType(value: unknown, type: string): boolean {
  if (type === 'integer') return Number.isSafeInteger(value);
  return type === 'number' ? Number.isFinite(value) : typeof value === type && String(value).length <= 200;
}

function scalarSchema({ document }: Reading, shape: Shape, type: string): InputSchema {
  const { minimum, maximum, minLength, maxLength } = shape.bounds;
  const stated = shape.enum && shape.enum.length <= MAX_ENUM_VALUES ? document.list(shape.enum) : [];
  // YAML reads an unquoted 1 or true in a list of strings as a number or a boolean.
  const values = stated
    .map((value) => (type === 'string' && ['number', 'boolean'].includes(typeof value) ? String(value) : value))
    .filter((value) => hasType(value, type));
  for (const value of values) document.name(value);
  const schema = { type, default: hasType(shape.default, type) ? shape.default : undefined };
  if (values.length > 0) return { ...schema, enum: [...new Set(values)] };
  if (type === 'boolean') return schema;
  if (type !== 'string') return { ...schema, minimum, maximum };
  const format = document.prose(shape.format, 40);
  return { ...schema, format, minLength: minLength && minLength <= 256 ? minLength : undefined, maxLength };
}

function objectSchema(walk: Walk, shape: Shape, path: Path): InputSchema {
  const { document, shapeOf, isTenant } = walk.reading;
  if (walk.above.length >= walk.maxDepth || walk.above.includes(shape.properties)) return { type: 'object' };
  walk.above.push(shape.properties);
  const properties = new Map<string, InputSchema>();
  for (const [key, schema] of shape.properties) {
    if (walk.nodesLeft < 0) break;
    const member = shapeOf(schema);
    if (member.readOnly) continue;
    if (!isTenant(document.name(key) ?? '')) properties.set(key, toSchema(walk, member, path && [...path, key]));
    else if (path) walk.tenantAt.push([...path, key]);
  }
  const rest = shape.additional ? toSchema(walk, shapeOf(shape.additional), undefined) : undefined;
  walk.above.pop();
  const required = document.list(shape.required).filter((key) => typeof key === 'string');
  return {
    type: 'object',
    properties: properties.size > 0 ? Object.fromEntries(properties) : undefined,
    required: orAbsent(required.filter((key) => properties.has(key))),
    additionalProperties: shape.additional === false ? false : rest?.type || rest?.anyOf ? rest : undefined,
  };
}

function arraySchema(walk: Walk, shape: Shape, path: Path): InputSchema {
  if (walk.above.length > walk.maxDepth) return { type: 'array', items: {} };
  walk.above.push(shape);
  const items = toSchema(walk, walk.reading.shapeOf(shape.items), path);
  walk.above.pop();
  const { minItems, maxItems } = shape.bounds;
  return { type: 'array', items, minItems: minItems ? 1 : undefined, maxItems };
}

function toSchema(walk: Walk, shape: Shape, path: Path): InputSchema {
  walk.nodesLeft--;
  walk.reading.document.spend(2);
  const description = walk.reading.document.prose(shape.description, MAX_DESCRIPTION);
  const implied = shape.enum?.slice(0, MAX_ENUM_VALUES).every((value) => typeof value === 'string') ? ['string'] : [];
  const members = (shape.types.length > 0 ? shape.types : implied).map((type) => {
    if (type === 'object') return objectSchema(walk, shape, path);
    return type === 'array' ? arraySchema(walk, shape, path) : scalarSchema(walk.reading, shape, type);
  });
  if (shape.nullable && members.length > 0) members.push({ type: 'null' });
  return members.length > 1 ? { description, anyOf: members } : { ...members[0], description };
}

/** As deep as fits. `tenantAt` holds the paths at which the tenant field was taken out. */
export function inputSchema(reading: Reading, shape: Shape): { schema: InputSchema; tenantAt: string[][] } {
  for (let attempt = 0; ; attempt++) {
    const maxDepth = DEPTHS[attempt] ?? 1;
    const walk: Walk = { reading, maxDepth, nodesLeft: maxDepth > 1 ? MAX_NODES : Infinity, above: [], tenantAt: [] };
    const schema = toSchema(walk, { ...shape, nullable: false }, []);
    if (walk.nodesLeft >= 0) return { schema, tenantAt: walk.tenantAt };
  }
}
