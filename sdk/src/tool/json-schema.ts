// Checks values against JSON Schema 2020-12, compiled to closures. It generates no code, fetches nothing and coerces
// nothing. A keyword that would constrain a value and is not supported here is refused when the schema is compiled.
import { canonicalJson, isRecord } from '../values.ts';

/** One fault in a value. */
export interface Problem {
  path: string[];
  message: string;
  sent: unknown;
}

/** Without a report, a check stops at the first fault and builds no paths. */
type Report = { path: string[]; problems: Problem[] } | undefined;
type Check<Value = unknown> = (value: Value, report?: Report) => boolean;
type Compile = (schema: unknown) => Check;

/** The keywords that are read. They come from the connector's author, and are taken as the standard types them. */
interface Keywords {
  $ref?: string;
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  pattern?: string;
  multipleOf?: number;
  properties?: Record<string, unknown>;
  patternProperties?: Record<string, unknown>;
  additionalProperties?: unknown;
  propertyNames?: unknown;
  required?: string[];
  dependentRequired?: Record<string, string[]>;
  prefixItems?: unknown[];
  items?: unknown;
  contains?: unknown;
  minContains?: number;
  maxContains?: number;
  uniqueItems?: boolean;
  allOf?: unknown[];
  anyOf?: unknown[];
  oneOf?: unknown[];
  [keyword: string]: unknown;
}

const UNSUPPORTED = /^(unevaluated(Properties|Items)|dependentSchemas|dependencies|\$(dynamic|recursive)Ref)$/;
/** More than an agent can use, and a bound on the work that a refused value costs. */
export const MAX_PROBLEMS = 20;

const isString = (value: unknown): value is string => typeof value === 'string';
const isNumber = (value: unknown): value is number => Number.isFinite(value);

const TYPES: Record<string, (value: unknown) => boolean> = {
  string: isString,
  number: isNumber,
  integer: Number.isInteger,
  boolean: (value) => typeof value === 'boolean',
  null: (value) => value === null,
  array: Array.isArray,
  object: isRecord,
};

/** The keywords for a least and a greatest size, what they count, and the size of a value to which they apply. */
const SIZES: [string, string, string, (value: unknown) => number | false][] = [
  ['minimum', 'maximum', '', (value) => isNumber(value) && value],
  ['minLength', 'maxLength', ' characters', (value) => isString(value) && value.replace(/[^\0-\uffff]/gu, '.').length],
  ['minItems', 'maxItems', ' items', (value) => Array.isArray(value) && value.length],
  ['minProperties', 'maxProperties', ' keys', (value) => isRecord(value) && Object.keys(value).length],
];

export function compileJsonSchema(root: object): Check {
  const targets = new Map<string, Check>();

  function follow(ref: string): Check {
    const known = targets.get(ref);
    if (known) return known;
    const steps = decodeURIComponent(ref).split('/');
    const target = steps
      .slice(1)
      .reduce<unknown>((node, step) => Object(node)[step.replaceAll('~1', '/').replaceAll('~0', '~')], root);
    if (steps[0] !== '#' || target === undefined) throw new TypeError(`The reference "${ref}" is not in this schema.`);
    // Listed before it is compiled, since a schema can contain itself.
    targets.set(ref, (value, report) => check(value, report));
    const check = compile(target);
    return check;
  }

  function compile(source: unknown): Check {
    if (typeof source === 'boolean') return expecting('no value here', () => source);
    if (!isRecord(source)) throw new TypeError('A schema must be an object or a boolean.');
    const unsupported = Object.keys(source).find((keyword) => UNSUPPORTED.test(keyword));
    if (unsupported) throw new TypeError(`The JSON Schema keyword "${unsupported}" is not supported.`);
    const schema: Keywords = source;
    return all([
      ...(isString(schema.$ref) ? [follow(schema.$ref)] : []),
      ...valueChecks(schema),
      ...boundChecks(schema),
      ...only(isRecord, [...objectChecks(schema, compile)]),
      ...only(Array.isArray, [...arrayChecks(schema, compile)]),
      ...logicChecks(schema, compile),
    ]);
  }

  return compile(root);
}

function expecting<Value>(expected: string, accepts: (value: Value) => boolean): Check<Value> {
  const message = `Expected ${expected}.`;
  return (value, report) => {
    if (accepts(value)) return true;
    report?.problems.push({ path: report.path, message, sent: value });
    return false;
  };
}

function every<Item>(items: readonly Item[], report: Report, passes: (item: Item, index: number) => boolean): boolean {
  if (!report) return items.every(passes);
  return items.filter((item, index) => report.problems.length >= MAX_PROBLEMS || !passes(item, index)).length === 0;
}

function all<Value>(checks: Check<Value>[]): Check<Value> {
  const [first] = checks;
  if (first && checks.length === 1) return first;
  return (value, report) => every(checks, report, (check) => check(value, report));
}

function only<Value>(is: (value: unknown) => value is Value, checks: Check<Value>[]): Check[] {
  const check = all(checks);
  return checks.length > 0 ? [(value, report) => !is(value) || check(value, report)] : [];
}

function at(report: Report, key: string | number): Report {
  return report && { path: [...report.path, String(key)], problems: report.problems };
}

/** Patterns in the wild often hold escapes that Unicode mode refuses. */
function toRegExp(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'u');
  } catch {
    return new RegExp(pattern);
  }
}

function* valueChecks(schema: Keywords): Generator<Check> {
  const { type, pattern, multipleOf } = schema;
  if (type) {
    const names = [type].flat();
    const tests = names.map((name) => {
      if (!TYPES[name]) throw new TypeError(`"${name}" is not a type of JSON Schema.`);
      return TYPES[name];
    });
    yield expecting(`the type ${names.join(' or ')}`, (value) => tests.some((test) => test(value)));
  }
  for (const values of [schema.enum, 'const' in schema && [schema.const]]) {
    if (!values) continue;
    const allowed = new Set(values.map(canonicalJson));
    yield expecting(`one of ${[...allowed].join(', ')}`, (value) => allowed.has(canonicalJson(value)));
  }
  if (pattern) {
    const expression = toRegExp(pattern);
    yield expecting(`text that matches ${pattern}`, (value) => !isString(value) || expression.test(value));
  }
  if (multipleOf) {
    // Decimal fractions do not divide evenly in binary: 0.07 / 0.01 is 7.000000000000001.
    const isWhole = (ratio: number): boolean =>
      Math.abs(ratio - Math.round(ratio)) <= 2 * Number.EPSILON * Math.abs(ratio);
    yield expecting(`a multiple of ${multipleOf}`, (value) => !isNumber(value) || isWhole(value / multipleOf));
  }
}

function* boundChecks(schema: Keywords): Generator<Check> {
  const limit = (keyword: string): number | undefined => {
    const value = schema[keyword];
    if (value === undefined || isNumber(value)) return value;
    throw new TypeError(`The JSON Schema keyword "${keyword}" takes a number.`);
  };
  for (const [minKeyword, maxKeyword, unit, sizeOf] of SIZES) {
    const [min, max] = [limit(minKeyword), limit(maxKeyword)];
    if (min === undefined && max === undefined) continue;
    const words = [min !== undefined && `at least ${min}`, max !== undefined && `at most ${max}`].filter(Boolean);
    yield expecting(words.join(' and ') + unit, (value) => {
      const size = sizeOf(value);
      return size === false || (size >= (min ?? size) && size <= (max ?? size));
    });
  }
  const [above, below] = [limit('exclusiveMinimum'), limit('exclusiveMaximum')];
  if (above !== undefined) yield expecting(`more than ${above}`, (value) => !isNumber(value) || value > above);
  if (below !== undefined) yield expecting(`less than ${below}`, (value) => !isNumber(value) || value < below);
}

function* objectChecks(schema: Keywords, compile: Compile): Generator<Check<Record<string, unknown>>> {
  const { properties = {}, patternProperties = {}, additionalProperties, propertyNames, required } = schema;
  const present = expecting('a value', (value) => value !== undefined);
  const has =
    (keys: string[]): Check<Record<string, unknown>> =>
    (value, report) =>
      every(keys, report, (key) => present(Object.hasOwn(value, key) ? value[key] : undefined, at(report, key)));
  if (required) yield has(required);
  for (const [key, others] of Object.entries(schema.dependentRequired ?? {})) {
    yield (value, report) => !Object.hasOwn(value, key) || has(others)(value, report);
  }
  if (propertyNames !== undefined) {
    const check = compile(propertyNames);
    yield (value, report) => every(Object.keys(value), report, (key) => check(key, at(report, key)));
  }

  const named = new Map(Object.entries(properties).map(([key, inner]) => [key, compile(inner)]));
  const patterns = Object.entries(patternProperties).map(([key, inner]) => [toRegExp(key), compile(inner)] as const);
  if (named.size === 0 && patterns.length === 0 && additionalProperties === undefined) return;
  const rest =
    additionalProperties === false
      ? expecting(`no such key, only ${[...named.keys(), ...Object.keys(patternProperties)].join(', ')}`, () => false)
      : compile(additionalProperties ?? true);
  const checkFor = (key: string): Check => {
    const own = named.get(key);
    const matched = patterns.flatMap(([pattern, check]) => (pattern.test(key) ? [check] : []));
    return matched.length === 0 ? (own ?? rest) : all(own ? [own, ...matched] : matched);
  };
  yield (value, report) => every(Object.keys(value), report, (key) => checkFor(key)(value[key], at(report, key)));
}

function* arrayChecks(schema: Keywords, compile: Compile): Generator<Check<unknown[]>> {
  const { prefixItems = [], items, contains, minContains = 1, maxContains = Infinity } = schema;
  if (items !== undefined || prefixItems.length > 0) {
    const leading = prefixItems.map(compile);
    const rest = compile(items ?? true);
    yield (value, report) => every(value, report, (item, index) => (leading[index] ?? rest)(item, at(report, index)));
  }
  if (contains !== undefined) {
    const check = compile(contains);
    yield expecting('the items that "contains" describes', (value) => {
      const count = value.filter((item) => check(item)).length;
      return count >= minContains && count <= maxContains;
    });
  }
  if (schema.uniqueItems) {
    yield expecting('no repeated items', (value) => new Set(value.map(canonicalJson)).size === value.length);
  }
}

function* logicChecks(schema: Keywords, compile: Compile): Generator<Check> {
  yield* (schema.allOf ?? []).map(compile);
  const [anyOf, oneOf] = [schema.anyOf?.map(compile), schema.oneOf?.map(compile)];
  if (anyOf) yield expecting('one of the forms in "anyOf"', (value) => anyOf.some((check) => check(value)));
  if (oneOf) {
    yield expecting(
      'exactly one of the forms in "oneOf"',
      (value) => oneOf.filter((check) => check(value)).length === 1,
    );
  }
  if (schema.not !== undefined) {
    const check = compile(schema.not);
    yield expecting('anything but what "not" describes', (value) => !check(value));
  }
  if (schema.if !== undefined) {
    const [test, ifSo, ifNot] = [compile(schema.if), compile(schema.then ?? true), compile(schema.else ?? true)];
    yield (value, report) => (test(value) ? ifSo : ifNot)(value, report);
  }
}
