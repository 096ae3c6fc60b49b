import type { TableSpec } from '../../database/schema.ts';
import { isSecret } from '../../rest/secret-names.ts';
import type { Settings } from '../plan.ts';
import type { PrismaEnum, PrismaField, PrismaModel } from './datamodel.ts';
import { readColumn, type Column } from './fields.ts';
import { foreignKeys, type Ownership } from './ownership.ts';

export interface Table {
  model: PrismaModel;
  columns: Column[];
  /** The field that holds the tenant, where the model has one. */
  tenantField: string | undefined;
  spec: TableSpec;
}

/** The id, or else the first unique constraint, that an agent can see and name a row by. Empty if there is none. */
function chooseKey(model: PrismaModel, columns: Column[], tenantField: string | undefined): string[] {
  const usable = new Set(
    columns.flatMap(({ field, spec }) =>
      field.isRequired && !field.isList && (!spec.hidden || field.name === tenantField) ? field.name : [],
    ),
  );
  const single = (flag: 'isId' | 'isUnique'): string[][] =>
    model.fields.flatMap((field) => (field[flag] ? [[field.name]] : []));
  const candidates = [model.primaryKey?.fields ?? [], ...single('isId'), ...single('isUnique'), ...model.uniqueFields];
  return candidates.find((fields) => fields.length > 0 && fields.every((name) => usable.has(name))) ?? [];
}

export function readTable(
  model: PrismaModel,
  { enums, ownership, settings }: { enums: Map<string, PrismaEnum>; ownership: Ownership; settings: Settings },
): Table {
  const tenant = ownership.owners.get(model.name);
  const tenantField = tenant && 'field' in tenant ? tenant.field : undefined;
  const isHidden = ({ name, dbName }: PrismaField): boolean =>
    !settings.reveal.includes(name) && [name, dbName ?? name].some((own) => isSecret(own, settings));
  const columns = model.fields
    .filter(({ kind }) => kind === 'scalar' || kind === 'enum')
    .map((field) => readColumn(field, enums, field.name === tenantField || isHidden(field)));
  // Only a foreign key into a tenant's rows needs checking, and the tenant field's own is never the agent's.
  const relations = foreignKeys(model)
    .filter(({ type, relationFromFields }) => ownership.owners.has(type) && relationFromFields.join() !== tenantField)
    .map((key) => [key.name, { table: key.type, fields: key.relationFromFields, references: key.relationToFields }]);
  const spec = {
    name: model.dbName ?? model.name,
    schema: model.schema ?? undefined,
    key: chooseKey(model, columns, tenantField),
    tenant,
    columns: Object.fromEntries(columns.map((column) => [column.field.name, column.spec])),
    relations: relations.length > 0 ? Object.fromEntries(relations) : undefined,
  };
  return { model, columns, tenantField, spec };
}
