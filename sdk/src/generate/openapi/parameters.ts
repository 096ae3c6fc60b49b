import type { ApiParameter, Encoding, Style } from '../../rest/operation.ts';
import type { InputPlan } from '../plan.ts';
import { uniqueNames } from '../source.ts';
import { Unsupported, type Node } from './document.ts';
import { inputSchema } from './input-schema.ts';
import type { Reading } from './reading.ts';

const LOCATIONS = ['path', 'query', 'header', 'cookie'] as const;

/** The first is the default. */
const STYLES: Record<ApiParameter['in'], Style[]> = {
  path: ['simple', 'label', 'matrix'],
  query: ['form', 'spaceDelimited', 'pipeDelimited', 'deepObject'],
  header: ['simple'],
  cookie: ['form'],
};

const COLLECTION_FORMATS = new Map<unknown, Encoding>([
  ['multi', {}],
  ['ssv', { style: 'spaceDelimited' }],
  ['tsv', { style: 'tabDelimited' }],
  ['pipes', { style: 'pipeDelimited' }],
]);

/** HTTP itself sets these, or they would let an agent turn the request into another. */
const MANAGED_HEADERS =
  /^(?:accept(?:-encoding)?|content-(?:type|length)|host|connection|cookie|transfer-encoding|te|upgrade|expect|x-(?:http-)?method(?:-override)?)$/i;

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** The parameters of an operation, whose own replace those of its path. */
export function mergeParameters({ document }: Reading, pathItem: Node, operation: Node): Node[] {
  const merged = new Map<string, Node>();
  for (const item of [...document.list(pathItem.parameters), ...document.list(operation.parameters)]) {
    const parameter = document.resolve(item);
    const name = document.name(parameter.name) ?? '';
    document.spend(10);
    merged.set(`${document.name(parameter.in)} ${parameter.in === 'header' ? name.toLowerCase() : name}`, parameter);
  }
  return [...merged.values()];
}

/** Only what departs from the defaults of that place. */
export function readEncoding({ document }: Reading, node: Node, place: ApiParameter['in']): Encoding {
  const [usual] = STYLES[place];
  if (document.isSwagger) {
    if (node.type !== 'array') return {};
    return COLLECTION_FORMATS.get(node.collectionFormat) ?? (usual === 'form' ? { explode: false } : {});
  }
  if (node.content) return { style: 'json' };
  const style = STYLES[place].find((allowed) => allowed === (node.style ?? usual));
  if (!style) throw new Unsupported(`the style "${document.prose(node.style, 40)}" has no meaning in a ${place}`);
  const explode = typeof node.explode === 'boolean' && node.explode !== (style === 'form') ? node.explode : undefined;
  return { style: style === usual ? undefined : style, explode };
}

function readInput(reading: Reading, node: Node, name: string): InputPlan {
  const { document } = reading;
  const [media] = document.entries(node.content);
  const shape = reading.shapeOf(media ? document.resolve(media[1]).schema : (node.schema ?? node));
  // A JSON number cannot hold every 64-bit id.
  const wide = node.in === 'path' && shape.format === 'int64';
  const types = wide ? ['integer', 'string'] : shape.types.length > 0 || media ? shape.types : ['string'];
  const description = node.description ?? shape.description;
  const { schema, tenantAt } = inputSchema(reading, { ...shape, types, description });
  if (tenantAt.length > 0) throw new Unsupported(`the tenant field is inside the parameter "${name}"`);
  return { name, required: node.in === 'path' || node.required === true, schema };
}

export function readParameters(
  reading: Reading,
  path: string,
  nodes: Node[],
): { parameters: ApiParameter[]; inputs: InputPlan[] } {
  const placeholders = new Set(Array.from(path.matchAll(/\{([^{}/]+)\}/g), ([, name]) => name));
  const declared = new Set(nodes.flatMap((node) => (node.in === 'path' ? reading.document.name(node.name) : [])));
  const undeclared = [...placeholders].flatMap((name): Node[] => (declared.has(name) ? [] : [{ name, in: 'path' }]));
  const parameters: ApiParameter[] = [];
  const inputs: InputPlan[] = [];
  const taken = new Set(['__proto__']);
  const unique = uniqueNames();

  for (const place of LOCATIONS) {
    for (const node of [...nodes, ...undeclared].filter((candidate) => candidate.in === place)) {
      const name = reading.document.name(node.name);
      if (name === undefined) throw new Unsupported('a parameter has no name');
      if (place === 'path' ? !placeholders.has(name) : place === 'header' && MANAGED_HEADERS.test(name)) continue;
      if (place === 'header' && !HEADER_NAME.test(name)) throw new Unsupported(`"${name}" cannot name a header`);
      const encoding = readEncoding(reading, node, place);
      if (reading.isTenant(name)) {
        parameters.push({ name, in: place, ...encoding, tenant: true });
        continue;
      }
      const input = unique(taken.has(name) ? `${place}_${name}` : name);
      taken.add(input);
      parameters.push({ name, in: place, ...encoding, input: input === name ? undefined : input });
      inputs.push(readInput(reading, node, input));
    }
  }
  return { parameters, inputs };
}
