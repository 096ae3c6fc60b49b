import type { ApiBody, Encoding } from '../../rest/operation.ts';
import type { InputPlan, InputSchema } from '../plan.ts';
import { orAbsent, uniqueNames } from '../source.ts';
import { Unsupported, type Node } from './document.ts';
import { fileSchema, inputSchema } from './input-schema.ts';
import { readEncoding } from './parameters.ts';
import type { Reading } from './reading.ts';
import type { Shape } from './shapes.ts';

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';
export const JSON_TYPE = /^(?:\*\/\*|application\/\*|[\w.-]+\/(?:[\w.*-]+\+)?json) *(?:;|$)/i;
export const MEDIA_TYPE = /^[\w.*+-]+\/[\w.*+-]+(?: *;[ -~]*)?$/;

/** In order of preference. */
const KINDS: [ApiBody['as'], (mediaType: string) => boolean][] = [
  ['json', (type) => JSON_TYPE.test(type)],
  ['form', (type) => type.toLowerCase().startsWith(FORM)],
  ['multipart', (type) => type.toLowerCase().startsWith(MULTIPART)],
  ['raw', (type) => !type.toLowerCase().startsWith('multipart/')],
];

interface Offer {
  mediaType: string;
  schema: unknown;
  encodings: [string, Node][];
}

interface Declared {
  offers: Offer[];
  required: boolean;
  description?: unknown;
}

/** Swagger declares a body as one parameter, or a form as one for each field. */
function readSwaggerBody({ document }: Reading, operation: Node, parameters: Node[]): Declared {
  const consumes = document.list(operation.consumes ?? document.root.consumes).map((type) => document.name(type) ?? '');
  const whole = parameters.find((parameter) => parameter.in === 'body');
  if (whole) {
    const types = orAbsent(consumes) ?? ['application/json'];
    const offers = types.map((mediaType) => ({ mediaType, schema: whole.schema, encodings: [] }));
    return { offers, required: whole.required === true, description: whole.description };
  }
  const encodings = parameters.flatMap((node): [string, Node][] =>
    node.in === 'formData' ? [[document.name(node.name) ?? '', node]] : [],
  );
  if (encodings.length === 0) return { offers: [], required: false };
  const required = encodings.flatMap(([name, node]) => (node.required === true ? [name] : []));
  const multipart =
    encodings.some(([, node]) => node.type === 'file') || (consumes.includes(MULTIPART) && !consumes.includes(FORM));
  const schema = { type: 'object', properties: Object.fromEntries(encodings), required };
  return { offers: [{ mediaType: multipart ? MULTIPART : FORM, schema, encodings }], required: required.length > 0 };
}

function readRequestBody({ document }: Reading, operation: Node): Declared {
  const { content, required, description } = document.resolve(operation.requestBody);
  const offers = document.entries(content).map(([mediaType, value]) => {
    const { schema, encoding } = document.resolve(value);
    const encodings = document.entries(encoding).map(([name, node]): [string, Node] => [name, document.resolve(node)]);
    return { mediaType: document.name(mediaType) ?? '', schema, encodings };
  });
  return { offers, required: required === true, description };
}

function chooseOffer(offers: Offer[]): Offer & { as: ApiBody['as'] } {
  for (const [as, fits] of KINDS) {
    const offer = offers.find(({ mediaType }) => MEDIA_TYPE.test(mediaType) && fits(mediaType));
    if (offer) return { ...offer, as };
  }
  throw new Unsupported(`its body is ${offers[0]?.mediaType}, which is not supported`);
}

function readEncodings(reading: Reading, { encodings }: Offer): Record<string, Encoding> | undefined {
  const stated = encodings
    .filter(([, node]) => node.type === 'array' || node.style !== undefined || node.explode !== undefined)
    .map(([name, node]) => [name, readEncoding(reading, node, 'query')]);
  return stated.length > 0 ? Object.fromEntries(stated) : undefined;
}

/** Gives the parts that are files their own schema, and names them. */
function markFiles({ shapeOf }: Reading, shape: Shape, { properties = {} }: InputSchema): string[] {
  return Object.entries(properties).flatMap(([name, { description }]) => {
    const part = shapeOf(shape.properties.get(name));
    if (part.format === 'binary') properties[name] = fileSchema(description);
    else if (shapeOf(part.items).format !== 'binary') return [];
    else properties[name] = { type: 'array', items: fileSchema(undefined), description };
    return [name];
  });
}

function rawSchema(reading: Reading, shape: Shape, mediaType: string): InputSchema {
  if ([...shape.properties.keys()].some(reading.isTenant)) {
    throw new Unsupported(`the tenant field cannot be put into a body of ${mediaType}`);
  }
  reading.document.spend(shape.properties.size);
  const description = `${reading.document.prose(shape.description, 400) ?? 'The body'} (${mediaType})`;
  return shape.format === 'binary' || shape.types.length === 0
    ? fileSchema(description)
    : { type: 'string', description };
}

/** An object's fields become inputs of their own, unless one is named like a parameter or the object is open-ended. */
export function readBody(
  reading: Reading,
  { method, operation, parameters }: { method: string; operation: Node; parameters: Node[] },
  taken: string[],
): { body?: ApiBody; inputs: InputPlan[] } {
  const { offers, required, description } = reading.document.isSwagger
    ? readSwaggerBody(reading, operation, parameters)
    : readRequestBody(reading, operation);
  const bodiless = method === 'GET' || method === 'HEAD';
  if (bodiless && required && offers.length > 0) throw new Unsupported(`a ${method} request cannot carry its body`);
  if (bodiless || offers.length === 0) return { inputs: [] };

  const offer = chooseOffer(offers);
  const stated = reading.shapeOf(offer.schema);
  const shape = { ...stated, description: description ?? stated.description };
  const as = offer.as === 'json' && shape.format === 'binary' ? 'raw' : offer.as;
  const usual = as === 'form' || as === 'multipart' || offer.mediaType.includes('*');
  const mediaType = usual || (as === 'json' && offer.mediaType === 'application/json') ? undefined : offer.mediaType;
  const input = uniqueNames(taken)('body');
  if (as === 'raw') {
    const schema = rawSchema(reading, shape, offer.mediaType);
    return { body: { as, mediaType, input }, inputs: [{ name: input, required, schema }] };
  }

  const { schema, tenantAt } = inputSchema(reading, as === 'json' ? shape : { ...shape, types: ['object'] });
  const body: ApiBody = {
    as,
    mediaType,
    encoding: as === 'form' ? readEncodings(reading, offer) : undefined,
    files: as === 'multipart' ? orAbsent(markFiles(reading, shape, schema)) : undefined,
    tenantAt: orAbsent(tenantAt),
  };
  const fields = Object.entries(schema.properties ?? {});
  const clashing = new Set([...taken, '__proto__']);
  const needed = new Set(schema.required);
  const closed = schema.type === 'object' && shape.properties.size > 0 && !shape.additional;
  if (closed && !fields.some(([name]) => clashing.has(name))) {
    return { body, inputs: fields.map(([name, field]) => ({ name, required: needed.has(name), schema: field })) };
  }
  return { body: { ...body, input }, inputs: [{ name: input, required: required || needed.size > 0, schema }] };
}
