// The five tools of a model. The tenant field is an input of none, and a hidden field can be neither filtered on nor
// changed, which would let an agent guess or replace it.
import { MAX_PAGE_SIZE } from '../../database/table.ts';
import type { InputPlan, ModelPlan, ToolPlan } from '../plan.ts';
import { clip } from '../source.ts';
import type { PrismaModel } from './datamodel.ts';
import type { Column } from './fields.ts';

export type Action = 'list' | 'get' | 'create' | 'update' | 'delete';

const PAGING: InputPlan[] = [
  {
    name: 'limit',
    required: false,
    schema: { type: 'integer', minimum: 1, maximum: MAX_PAGE_SIZE, description: 'The size of the page' },
  },
  { name: 'cursor', required: false, schema: { type: 'string', description: 'The nextCursor of the page before' } },
];

function toRequired({ field, input }: Column): InputPlan {
  return { name: field.name, required: true, schema: input };
}

/** It takes `null` where the column allows that. */
function toOptional({ field, input }: Column): InputPlan {
  const { description, ...schema } = input;
  const members = schema.anyOf ?? (schema.type ? [schema] : []);
  const nullable = !field.isRequired && members.length > 0;
  return {
    name: field.name,
    required: false,
    schema: nullable ? { anyOf: [...members, { type: 'null' }], description } : input,
  };
}

function isAutomatic({ field }: Column): boolean {
  return field.isUpdatedAt || field.default?.name === 'autoincrement' || (field.isId && field.default !== undefined);
}

function toCreateInput(column: Column): InputPlan[] {
  const { field, spec } = column;
  if (isAutomatic(column)) return [];
  if (field.isRequired && !field.hasDefaultValue && !field.isList) return [toRequired(column)];
  return spec.hidden ? [] : [toOptional(column)];
}

function isFilter({ field }: Column): boolean {
  const comparable = !field.isList && !['Json', 'Bytes'].includes(field.type) && field.nativeType?.[0] !== 'Xml';
  return comparable && !PAGING.some(({ name }) => name === field.name);
}

/** `columns` are without the tenant field. */
export function planTools(
  model: PrismaModel,
  { columns, key, row }: { columns: Column[]; key: string[]; row: ModelPlan },
): Record<Action, Pick<ToolPlan, 'verb' | 'idempotent' | 'description' | 'inputs' | 'returns'>> {
  const visible = columns.filter(({ spec }) => !spec.hidden);
  const keys = columns.filter(({ field }) => key.includes(field.name)).map(toRequired);
  const changeable = visible.filter((column) => !key.includes(column.field.name) && !isAutomatic(column));
  const about = (text: string): string => `${text} ${clip(model.documentation, 500) ?? ''}`.trim();
  const page: ModelPlan = {
    name: `${model.name} page`,
    fields: [
      { name: 'items', kind: 'list', model: row },
      {
        name: 'nextCursor',
        kind: 'string',
        label: 'Pass it as "cursor" for the next page. It is null on the last one.',
      },
    ],
    hidden: [],
  };
  return {
    list: {
      verb: 'query',
      description: about(`List ${model.name} records a page at a time. Each field that you give must match exactly.`),
      inputs: [...visible.filter(isFilter).map(toOptional), ...PAGING],
      returns: page,
    },
    get: { verb: 'query', description: about(`Read one ${model.name}.`), inputs: keys, returns: row },
    create: {
      verb: 'action',
      description: about(`Create one ${model.name}.`),
      inputs: columns.flatMap(toCreateInput),
      returns: row,
    },
    update: {
      verb: 'mutation',
      idempotent: true,
      description: `Change the given fields of one ${model.name}. The others keep their values.`,
      inputs: [...keys, ...changeable.map(toOptional)],
      returns: row,
    },
    delete: {
      verb: 'mutation',
      idempotent: true,
      description: `Delete one ${model.name}, and whatever the database deletes with it.`,
      inputs: keys,
      returns: row,
    },
  };
}
