// Makes Models of what operations answer. A Presenter compiles a Model with all that it contains, so one that would
// recur or grow large holds plain JSON at that field.
import { isSecret } from '../../rest/secret-names.ts';
import type { FieldPlan, ModelPlan, ScalarKind } from '../plan.ts';
import { clip } from '../source.ts';
import { JSON_TYPE, MEDIA_TYPE } from './body.ts';
import type { Document, Node } from './document.ts';
import type { Reading } from './reading.ts';
import type { Shape } from './shapes.ts';

const MAX_DEPTH = 10;
const MAX_NESTED_FIELDS = 200;
const MAX_LABEL = 160;

interface Built {
  model: ModelPlan;
  /** Its fields at every depth. */
  weight: number;
  /** The names that the document marks as secret, at every depth. */
  marked: Set<string>;
}

interface Reply {
  returns?: ModelPlan;
  accept?: string;
}

function scalarKind({ types, format }: Shape): ScalarKind {
  const type = types.join();
  if (type === 'string') return format === 'date-time' ? 'timestamp' : format === 'date' ? 'date' : 'string';
  return type === 'integer' || type === 'number' ? 'number' : type === 'boolean' ? 'boolean' : 'json';
}

/** A label travels with every result, so it is the description's first sentence. */
function readLabel(document: Document, { description }: Shape): string | undefined {
  return clip(document.prose(description, MAX_LABEL * 2)?.split(/(?<=\w{2}\.) (?=[A-Z])/)[0], MAX_LABEL);
}

function readSuccesses(document: Document, operation: Node): { type: string; schema: unknown }[] {
  const all = document.entries(operation.responses);
  const successes = all.filter(([status]) => status.startsWith('2'));
  return (successes.length > 0 ? successes : all.filter(([status]) => status === 'default')).flatMap(([, value]) => {
    const { content, schema } = document.resolve(value);
    const produces =
      document.isSwagger && schema ? document.list(operation.produces ?? document.root.produces ?? ['*/*']) : [];
    return [
      ...produces.map((type) => ({ type: document.name(type) ?? '', schema })),
      ...document
        .entries(content)
        .map(([type, media]) => ({ type: document.name(type) ?? '', schema: document.resolve(media).schema })),
    ];
  });
}

export function replyReader({
  document,
  shapeOf,
  settings,
  isTenant,
}: Reading): (operation: Node, name: string) => Reply {
  /** `undefined` while it is being built. */
  const built = new Map<unknown, Built | undefined>();

  /** The Model of an object, or of an array's objects. */
  function modelOf(outer: Shape, name: string, depth: number): Built | undefined {
    const shape = outer.types.join() === 'array' ? shapeOf(outer.items) : outer;
    if (shape.types.join() !== 'object' || shape.properties.size === 0) return undefined;
    if (built.has(shape.properties) || depth > MAX_DEPTH) return built.get(shape.properties);
    built.set(shape.properties, undefined);
    try {
      const result = build(shape, shape.name ?? name, depth);
      built.set(shape.properties, result);
      return result;
    } catch (error) {
      built.delete(shape.properties);
      throw error;
    }
  }

  function build(shape: Shape, modelName: string, depth: number): Built {
    const fields: FieldPlan[] = [];
    const hidden = new Set<string>();
    const marked = new Set<string>();
    let nested = 0;
    for (const [name, schema] of shape.properties) {
      const member = shapeOf(schema);
      if (member.secret && !settings.reveal.includes(name)) marked.add(name);
      if (isSecret(document.name(name) ?? '', settings) || isTenant(name) || marked.has(name)) {
        hidden.add(name);
        continue;
      }
      const field = { name, label: readLabel(document, member) };
      const child = modelOf(member, `${modelName} ${name}`, depth + 1);
      const fits = child && nested + child.weight <= MAX_NESTED_FIELDS;
      document.spend(4 + (child?.marked.size ?? 0));
      for (const key of child?.marked ?? []) {
        marked.add(key);
        if (!fits) hidden.add(key);
      }
      if (fits) nested += child.weight;
      const kind = member.types[0] === 'array' ? 'list' : 'object';
      fields.push(fits ? { ...field, kind, model: child.model } : { ...field, kind: scalarKind(member) });
    }
    return { model: { name: modelName, fields, hidden: [...hidden] }, weight: fields.length + nested, marked };
  }

  return (operation, name) => {
    const offers = readSuccesses(document, operation);
    const json = offers.filter(({ type }) => JSON_TYPE.test(type));
    const accept = (json[0] ?? offers[0])?.type ?? '';
    const schemas = [...new Set(json.map(({ schema }) => schema))].filter(Boolean);
    return {
      returns: modelOf(shapeOf(schemas.length > 1 ? { anyOf: schemas } : schemas[0]), `${name} result`, 0)?.model,
      accept: MEDIA_TYPE.test(accept) && accept !== 'application/json' ? accept : undefined,
    };
  };
}
