// Decides whose each model's rows are. A model that it cannot tie to one tenant gets no owner, and so no tools.
import { Fault } from '../../contracts/fault.ts';
import type { TableSpec } from '../../database/schema.ts';
import { foldName } from '../../rest/secret-names.ts';
import type { Settings } from '../plan.ts';
import type { PrismaField, PrismaModel } from './datamodel.ts';

const USUAL_TENANT_FIELDS = ['tenantId', 'organizationId', 'organisationId', 'orgId', 'workspaceId'];

export interface Ownership {
  tenantField: string | undefined;
  owners: Map<string, NonNullable<TableSpec['tenant']>>;
  /** The models whose rows are the tenants themselves. */
  roots: Set<string>;
}

export function foreignKeys(model: PrismaModel): PrismaField[] {
  return model.fields.filter(({ relationFromFields }) => relationFromFields.length > 0);
}

function findField(model: PrismaModel, wanted: string): PrismaField | undefined {
  return model.fields.find(
    ({ kind, isList, name, dbName }) =>
      kind !== 'object' && !isList && [name, dbName ?? name].some((own) => foldName(own) === foldName(wanted)),
  );
}

function chooseTenantField(models: PrismaModel[], stated: Settings['tenantField']): string | undefined {
  if (stated === false) return undefined;
  const found = (stated ? [stated] : USUAL_TENANT_FIELDS).find((name) =>
    models.some((model) => findField(model, name)),
  );
  if (found || !stated) return found;
  throw new Fault(
    'bad_request',
    `No model has the tenant field "${stated}". Name another with --tenant-field, or pass --no-tenant-field.`,
  );
}

export function findOwnership(models: PrismaModel[], settings: Settings): Ownership {
  const tenantField = chooseTenantField(models, settings.tenantField);
  const owners: Ownership['owners'] = new Map();
  const roots = new Set<string>();
  if (!tenantField) return { tenantField, owners, roots };

  const children = new Map(models.map(({ name }): [string, [model: string, relation: string][]] => [name, []]));
  for (const model of models) {
    const field = findField(model, tenantField)?.name;
    if (field && !roots.has(model.name)) owners.set(model.name, { field });
    for (const { name, type, isRequired, relationFromFields, relationToFields } of foreignKeys(model)) {
      if (isRequired) children.get(type)?.push([model.name, name]);
      if (relationFromFields.join() !== field || !relationToFields[0]) continue;
      owners.set(type, { field: relationToFields[0] });
      roots.add(type);
    }
  }
  // The loop also visits what it adds, so each model is tied by its shortest chain of required relations.
  for (const parent of owners.keys()) {
    for (const [child, through] of children.get(parent) ?? []) if (!owners.has(child)) owners.set(child, { through });
  }
  return { tenantField, owners, roots };
}
