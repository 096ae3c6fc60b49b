// Compares JSON Schemas. It recognises rewording anywhere, and three ways in which an input comes to accept more.
// Every other change is breaking.
import {
  always,
  compareMembers,
  delta,
  pairFields,
  isSame,
  show,
  toFields,
  toList,
  type Delta,
  type Pair,
  type Severity,
} from './diff-rules.ts';
import { isRecord } from './is-record.ts';

const MAX_PATH_CHARS = 100;
const PROSE = ['description', 'title', 'examples', '$comment'];
const SCHEMAS_BY_NAME = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];
const SCHEMAS = [
  'items',
  'prefixItems',
  'additionalProperties',
  'propertyNames',
  'contains',
  'anyOf',
  'oneOf',
  'allOf',
  'not',
  'if',
  'then',
  'else',
];

/** What a schema accepts, without its prose. A property that is named `description` is not prose, and stays. */
function meaningOf(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(meaningOf);
  if (!isRecord(schema)) return schema;
  const keywords = Object.entries(schema).filter(([keyword]) => !PROSE.includes(keyword));
  return Object.fromEntries(keywords.map(([keyword, value]) => [keyword, meaningOfKeyword(keyword, value)]));
}

function meaningOfKeyword(keyword: string, value: unknown): unknown {
  if (SCHEMAS.includes(keyword)) return meaningOf(value);
  if (keyword === 'required' && Array.isArray(value)) return value.map((name) => JSON.stringify(name)).sort();
  if (!SCHEMAS_BY_NAME.includes(keyword) || !isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, schema]) => [name, meaningOf(schema)]));
}

interface Place {
  noun: 'parameter' | 'output field';
  /** Such as `lines[].sku`. Empty at the root. */
  path: string;
  /** The class of a change that only accepts more. */
  widening: Severity;
}

function nameOf({ noun, path }: Place): string {
  if (path) return `${noun} ${show(path)}`;
  return noun === 'parameter' ? 'input schema' : 'output schema';
}

function inside(place: Place, name: string): Place {
  return { ...place, path: (place.path ? `${place.path}.${name}` : name).slice(0, MAX_PATH_CHARS) };
}

function compareProperties(properties: Pair, schemas: Pair, place: Place): Delta[] {
  const [old, now] = [toFields(schemas.before), toFields(schemas.after)];
  const required = new Set(toList(now.get('required')));
  // Where unknown keys were let through, declaring one can refuse a value that used to pass.
  const wasClosed = old.get('additionalProperties') === false && !old.has('patternProperties');
  return pairFields(properties).flatMap(({ key, ...pair }) => {
    const property = inside(place, key);
    if (pair.after === undefined) return delta(pair, 'breaking', `${nameOf(property)} removed`);
    if (pair.before !== undefined) return compareSchemas(pair, property);
    if (place.noun !== 'parameter') return delta(pair, 'breaking', `${nameOf(property)} added`);
    if (required.has(key)) return delta(pair, 'breaking', `required ${nameOf(property)} added`);
    return delta(pair, wasClosed ? place.widening : 'risky', `optional ${nameOf(property)} added`);
  });
}

function compareRequired(required: Pair, schemas: Pair, place: Place): Delta[] {
  const old = toFields(toFields(schemas.before).get('properties'));
  const now = toFields(toFields(schemas.after).get('properties'));
  // A property that came or went is reported as that.
  const stayed = (names: unknown[]): string[] => names.map(String).filter((name) => old.has(name) === now.has(name));
  const { gained, lost } = compareMembers(required);
  const isListed = (names: unknown): boolean => names === undefined || Array.isArray(names);
  if (!isListed(required.before) || !isListed(required.after))
    return always('breaking', `"required" of ${nameOf(place)}`)(required);
  return [
    ...stayed(gained).flatMap((name) => delta(required, 'breaking', `${nameOf(inside(place, name))} is now required`)),
    ...stayed(lost).flatMap((name) =>
      delta(required, place.widening, `${nameOf(inside(place, name))} is no longer required`),
    ),
  ];
}

function compareChoices(choices: Pair, place: Place): Delta[] {
  const { gained, lost } = compareMembers(choices);
  const list = (values: unknown[]): string => values.map(show).join(', ');
  if (lost.length > 0) return delta(choices, 'breaking', `${nameOf(place)} no longer allows ${list(lost)}`);
  if (gained.length > 0) return delta(choices, place.widening, `${nameOf(place)} now also allows ${list(gained)}`);
  return delta(choices, 'cosmetic', `the choices of ${nameOf(place)} were reordered`);
}

function compareSchemas(schemas: Pair, place: Place): Delta[] {
  if (!isRecord(schemas.before) || !isRecord(schemas.after)) {
    return isSame(schemas.before, schemas.after) ? [] : always('breaking', nameOf(place))(schemas);
  }
  return pairFields(schemas).flatMap(({ key, ...pair }) => {
    const { before, after } = pair;
    // These descend before testing for equality, which would read a deep schema once for each of its levels.
    if (key === 'properties' && [before, after].every((value) => value === undefined || isRecord(value)))
      return compareProperties(pair, schemas, place);
    if (key === 'items' && isRecord(before)) return compareSchemas(pair, { ...place, path: `${place.path}[]` });
    if (isSame(before, after)) return [];

    const label = `${show(key)} of ${nameOf(place)}`;
    if (PROSE.includes(key)) return always('cosmetic', label)(pair);
    if (key === 'required') return compareRequired(pair, schemas, place);
    if (key === 'enum' && Array.isArray(before) && Array.isArray(after)) return compareChoices(pair, place);
    const isReworded = isSame(meaningOfKeyword(key, before), meaningOfKeyword(key, after));
    return isReworded ? delta(pair, 'cosmetic', `${label} reworded`) : always('breaking', label)(pair);
  });
}

export function compareInputs(schemas: Pair): Delta[] {
  // A reference can put a schema under `not` or `oneOf`, where accepting more refuses more.
  const refersToItself = /"\$(ref|dynamicRef|recursiveRef)":"(?!#\/(\$defs|definitions)\/)/.test(
    JSON.stringify(schemas),
  );
  return compareSchemas(schemas, { noun: 'parameter', path: '', widening: refersToItself ? 'risky' : 'safe' });
}

/** What an output newly allows is data that newly leaves, so nothing but rewording passes. */
export function compareOutputs(schemas: Pair): Delta[] {
  return compareSchemas(schemas, { noun: 'output field', path: '', widening: 'breaking' });
}
