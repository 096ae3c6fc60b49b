// Prints the admin API's document as the TypeScript types that the dashboard is checked against.
interface Schema {
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

interface Payload {
  content?: { 'application/json'?: { schema: Schema } };
}

interface Operation {
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: Payload;
  responses: Record<string, Payload>;
}

const PREFIX = '/api/v1';

function printObject({ properties = {}, required = [], additionalProperties: others }: Schema): string {
  const fields = Object.entries(properties).map(([name, schema]) => {
    const key = /^\w+$/.test(name) ? name : JSON.stringify(name);
    return `${key}${required.includes(name) ? '' : '?'}: ${printType(schema)}`;
  });
  if (others) fields.push(`[key: string]: ${others === true || fields.length > 0 ? 'unknown' : printType(others)}`);
  return `{ ${fields.join('; ')} }`;
}

function printType(schema: Schema | undefined): string {
  if (!schema) return 'unknown';
  const { type } = schema;
  const values = 'const' in schema ? [schema.const] : schema.enum;
  const choices =
    schema.anyOf ?? schema.oneOf ?? (Array.isArray(type) && type.map((one) => ({ ...schema, type: one })));
  if (values) return values.map((value) => JSON.stringify(value)).join(' | ');
  if (
    choices &&
    choices.every((choice) => choice.type === 'string') &&
    choices.some((choice) => printType(choice) === 'string')
  )
    return 'string';
  if (choices) return [...new Set(choices.map(printType))].join(' | ');
  if (schema.allOf && !type) return schema.allOf.map((part) => `(${printType(part)})`).join(' & ');
  if (type === 'array') return `Array<${printType(schema.items)}>`;
  if (type === 'object') return printObject(schema);
  return type === 'integer' ? 'number' : String(type ?? 'unknown');
}

function printOperation({ parameters = [], requestBody, responses }: Operation): string {
  const body = requestBody?.content?.['application/json']?.schema;
  const fields = parameters.filter((parameter) => parameter.in !== 'header');
  const inputs = body ? [...fields, { name: 'body', required: true, schema: body }] : fields;
  const input = printObject({
    properties: Object.fromEntries(inputs.map(({ name, schema }) => [name, schema])),
    required: inputs.filter(({ required }) => required).map(({ name }) => name),
  });
  const success = Object.entries(responses).find(([status]) => status.startsWith('2'))?.[1];
  return `{ input: ${input}; output: ${printType(success?.content?.['application/json']?.schema)} }`;
}

/** One route a line, in a fixed order, so that changes to different routes merge. */
export function printRoutes({ paths }: { paths: Record<string, Record<string, Operation>> }): string {
  const lines = Object.keys(paths)
    .filter((path) => path.startsWith(PREFIX))
    .toSorted()
    .flatMap((path) =>
      Object.entries(paths[path] ?? {}).map(
        ([method, operation]) =>
          `  '${method.toUpperCase()} ${path.slice(PREFIX.length)}': ${printOperation(operation)};\n`,
      ),
    );
  return `// Generated from openapi.json. To renew it: npm run build && npx vitest run infra/e2e/dashboard-files --update
// prettier-ignore
export interface Routes {
${lines.join('')}}
`;
}
