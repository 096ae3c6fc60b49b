import { Fault } from '../../contracts/fault.ts';
import type { Plan, Settings, Skipped, ToolPlan } from '../plan.ts';
import { call, Code, importLine, literal, orAbsent, snakeCase } from '../source.ts';
import { toolNamer } from '../tool-names.ts';
import { readDatamodel, type PrismaModel } from './datamodel.ts';
import { findOwnership, foreignKeys, type Ownership } from './ownership.ts';
import { readTable, type Table } from './tables.ts';
import { planTools, type Action } from './tools.ts';

const WRITES: Action[] = ['create', 'update', 'delete'];
const ACTIONS: Action[] = ['list', 'get', ...WRITES];

/** The actions that a model does not get, and why. */
function findLimit({ model, spec }: Table, ownership: Ownership, settings: Settings): [Action[], string] | undefined {
  const unowned = ownership.tenantField !== undefined && !spec.tenant;
  if (unowned && !settings.shared.includes(model.name)) {
    return [
      ACTIONS,
      `it has no ${ownership.tenantField}, and no required relation to a model that has. ` +
        `If every tenant may read all of it, pass --shared ${model.name}.`,
    ];
  }
  if (spec.key.length === 0) return [ACTIONS, 'it has no id or unique field that is required and not hidden.'];
  if (unowned) return [WRITES, 'all tenants share it, so none may change it.'];
  if (model.isView) return [WRITES, 'it is a view.'];
  if (ownership.roots.has(model.name)) return [['create', 'delete'], 'its rows are the tenants themselves.'];
  return undefined;
}

function findImplicitRelations(models: PrismaModel[]): Skipped[] {
  const explicit = new Set(models.flatMap(foreignKeys).map(({ relationName }) => relationName));
  return models.flatMap(({ name, fields }) =>
    fields
      .filter(({ kind, isList, relationName }) => kind === 'object' && isList && !explicit.has(relationName))
      .map((field) => ({
        what: `${name}.${field.name}`,
        reason: 'it is an implicit many-to-many relation. Give it a model of its own to get tools for it.',
      })),
  );
}

/** A tenant that owns nothing, in a form that the column accepts. */
function findStranger(tables: Table[]): string {
  const types = tables.flatMap(
    ({ model, tenantField }) => model.fields.find(({ name }) => name === tenantField)?.type ?? [],
  );
  return types[0]?.endsWith('Int') ? '-1' : '00000000-0000-4000-8000-000000000000';
}

/** `files` are the names and texts of the schema's files. */
export function planPrisma(files: [string, string][], settings: Settings): Plan {
  const { models, enums: declared } = readDatamodel(files);
  const unknown = settings.shared.find((name) => !models.some((model) => model.name === name));
  if (unknown !== undefined) throw new Fault('bad_request', `--shared names "${unknown}", which is not a model.`);
  const ownership = findOwnership(models, settings);
  const enums = new Map(declared.map((values) => [values.name, values]));
  const tables = models.map((model) => readTable(model, { enums, ownership, settings }));

  const nameTool = toolNamer();
  const stranger = findStranger(tables);
  const tools: ToolPlan[] = [];
  const cases: unknown[] = [];
  const skipped: Skipped[] = [];
  for (const table of tables) {
    const { model, tenantField, spec } = table;
    const [denied = [], reason] = findLimit(table, ownership, settings) ?? [];
    if (reason)
      skipped.push({ what: denied === ACTIONS ? model.name : `${model.name} (${denied.join(', ')})`, reason });
    const fields = table.columns.flatMap((column) => (column.spec.hidden ? [] : column.output));
    const hidden = table.columns.flatMap((column) => (column.spec.hidden ? column.field.name : []));
    const columns = table.columns.filter(({ field }) => field.name !== tenantField);
    const plans = planTools(model, { columns, key: spec.key, row: { name: model.name, fields, hidden } });
    const group = snakeCase(model.name, 'model');
    const handlers = /^[A-Za-z]\w*$/.test(model.name) ? `tables.${model.name}` : `tables[${literal(model.name)}]`;
    for (const action of ACTIONS.filter((candidate) => !denied.includes(candidate))) {
      // A row that is all key has nothing to change.
      if (action === 'update' && plans.update.inputs.length === plans.get.inputs.length) continue;
      const id = nameTool(group, action);
      tools.push({ ...plans[action], id, group, handler: new Code(`${handlers}.${action}`) });
      if (action === 'list') cases.push({ tool: id, scoped: spec.tenant !== undefined, stranger, hidden });
    }
  }

  const used = tables.filter(
    ({ model, spec }) => !ownership.tenantField || spec.tenant || settings.shared.includes(model.name),
  );
  const specs = Object.fromEntries(used.map(({ model, spec }) => [model.name, spec]));
  const names = { hide: orAbsent(settings.hide), reveal: orAbsent(settings.reveal) };
  const definition = call('defineTables', [specs, names.hide || names.reveal ? names : undefined]);
  return {
    tools,
    backend: {
      name: 'tables',
      source: `${importLine(['defineTables'], '@mcpfusion/core')}\nexport const tables = ${definition};\n`,
    },
    credentials: { DATABASE_URL: { label: 'PostgreSQL connection string', type: 'connection_string' } },
    tenantField: ownership.tenantField,
    cases: { type: '{ tool: string; scoped: boolean; stranger: string; hidden: string[] }', items: cases },
    skipped: [...skipped, ...findImplicitRelations(models)],
    notes: ownership.tenantField
      ? []
      : ['No tenant field is in use, so every caller reaches every row. Name one with --tenant-field.'],
  };
}
