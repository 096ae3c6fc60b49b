// Writes a plan as the files of `src/generated/`. Imports run one way: tools, then Presenters, then Models.
import type { FieldPlan, InputPlan, ModelPlan, Plan, ToolPlan } from './plan.ts';
import { call, Code, importLine, literal, pascalCase, uniqueNames } from './source.ts';

const MAX_ITEMS = 100;
const MAX_RESULT_BYTES = 250_000;
const UNDECLARED = 'Undeclared';

/** The project's `src/context.ts` reads it. */
const TENANT_ID = {
  label: 'Tenant',
  description: "The tenant that every caller of this server acts as. Unless set, it is the caller's Fusegate tenant",
  required: false,
  sensitive: false,
};

const PLAIN_INPUTS = new Map<unknown, string>([
  ['string', 'String'],
  ['number', 'Number'],
  ['boolean', 'Boolean'],
]);

type Names = Map<ModelPlan, string>;

/** The Models that are used, each after those it contains, with the names that they get. */
function nameModels(tools: ToolPlan[]): Names {
  const names: Names = new Map();
  const unique = uniqueNames([UNDECLARED]);
  function visit(model: ModelPlan | undefined): void {
    if (!model || names.has(model)) return;
    for (const field of model.fields) if ('model' in field) visit(field.model);
    names.set(model, unique(pascalCase(model.name)));
  }
  for (const tool of tools) visit(tool.returns);
  return names;
}

function renderField(field: FieldPlan, names: Names): Code {
  const { kind, label } = field;
  const shape = 'model' in field ? new Code(`${names.get(field.model)}Model.schema`) : undefined;
  const second = field.kind === 'enum' ? field.values : shape;
  return new Code(call(`m.${kind}`, second ? [label ?? '', second] : [label], 4));
}

function renderModels(names: Names): string {
  const models = [...names].map(([{ fields, hidden }, name]) => {
    const casts = Object.fromEntries(fields.map((field) => [field.name, renderField(field, names)]));
    const lines = [call('m.casts', [casts], 2), ...(hidden.length > 0 ? [call('m.hidden', [hidden], 2)] : [])];
    const body = lines.map((line) => `  ${line};\n`).join('');
    return `\nexport const ${name}Model = defineModel('${name}', (m) => {\n${body}});\n`;
  });
  return importLine(['defineModel'], '@mcpfusion/core') + models.join('');
}

function renderPresenters(tools: ToolPlan[], names: Names): string {
  const used = [...new Set(tools.flatMap(({ returns }) => (returns && names.get(returns)) ?? []))];
  const models = used.map((name) => `${name}Model`);
  const presenter = (name: string, steps: string[]): string =>
    `export const ${name}Presenter = createPresenter('${name}')` +
    `${[...steps, 'limit(MAX_ITEMS)', 'limitNested(MAX_ITEMS)'].map((step) => `\n  .${step}`).join('')};\n`;
  const parts = [
    importLine(['createPresenter'], '@mcpfusion/core') + importLine(models, './models.ts'),
    `const MAX_ITEMS = ${MAX_ITEMS};\n`,
    ...used.map((name) => presenter(name, [`schema(${name}Model)`, 'lenient()'])),
  ];
  if (tools.some(({ returns }) => !returns)) {
    parts.push(`// For replies whose fields the contract does not name.\n${presenter(UNDECLARED, [])}`);
  }
  return parts.join('\n');
}

function renderInput({ name, required, schema: { description, ...schema } }: InputPlan): string {
  const method = `.with${required ? '' : 'Optional'}`;
  const keywords = Object.values(schema).filter((value) => value !== undefined).length;
  const plain = PLAIN_INPUTS.get(schema.type);
  if (plain && keywords === 1) return call(method + plain, [name, description], 4);
  if (schema.type === 'string' && schema.enum && keywords === 2) {
    return call(`${method}Enum`, [name, schema.enum, description], 4);
  }
  return call(`${method}Schema`, [name, schema, description], 4);
}

function renderTools(tools: ToolPlan[], file: { name: string; backend: string }, names: Names): string {
  const presenterOf = ({ returns }: ToolPlan): string => `${returns ? names.get(returns) : UNDECLARED}Presenter`;
  const chains = tools.map((tool) => {
    const { text: handler } = tool.handler;
    const steps = [
      call(`.${tool.verb}`, [tool.id], 4),
      call('.describe', [tool.description], 4),
      ...(tool.idempotent ? ['.idempotent()'] : []),
      ...tool.inputs.map(renderInput),
      `.returns(${presenterOf(tool)})`,
      `.egress(${MAX_RESULT_BYTES})`,
      handler.includes('\n') || handler.length > 105 ? `.handle(\n      ${handler},\n    )` : `.handle(${handler})`,
    ];
    return `  f\n${steps.map((step) => `    ${step}`).join('\n')},\n`;
  });
  return (
    importLine(['f'], '../../context.ts') +
    importLine([file.backend], `../${file.backend}.ts`) +
    importLine(tools.map(presenterOf), '../presenters.ts') +
    `\nexport const ${file.name} = [\n${chains.join('\n')}];\n`
  );
}

/** By path, from `src/generated/`. */
export function renderPlan({ tools, backend, cases, skipped, credentials, tenantField }: Plan): Map<string, string> {
  const names = nameModels(tools);
  const declared = call('defineCredentials', [{ ...credentials, TENANT_ID: tenantField && TENANT_ID }]);
  const files = new Map([
    [`${backend.name}.ts`, backend.source],
    ['presenters.ts', renderPresenters(tools, names)],
    [
      'credentials.ts',
      `${importLine(['defineCredentials'], '@mcpfusion/core')}\nexport const credentials = ${declared};\n`,
    ],
    [
      'cases.ts',
      `// What tests/generated.test.ts tries.\nexport const cases: ${cases.type}[] = ${literal(cases.items, 0, 100)};\n`,
    ],
  ]);
  if (names.size > 0) files.set('models.ts', renderModels(names));
  if (skipped.length > 0) files.set('skipped.txt', skipped.map(({ what, reason }) => `${what}: ${reason}\n`).join(''));

  const groups = new Map(tools.map(({ group }): [string, ToolPlan[]] => [group, []]));
  for (const tool of tools) groups.get(tool.group)?.push(tool);
  const unique = uniqueNames();
  let imports = '';
  const lists = [...groups].map(([group, members]) => {
    const name = unique(`${pascalCase(group).replace(/^./, (first) => first.toLowerCase())}Tools`);
    const path = `tools/${group.replaceAll('_', '-')}.ts`;
    files.set(path, renderTools(members, { name, backend: backend.name }, names));
    imports += importLine([name], `./${path}`);
    return new Code(`...${name}`);
  });
  const exported = `export { credentials } from './credentials.ts';\n\nexport const tools = ${literal(lists, 0, 22)};\n`;
  return files.set('index.ts', `${imports}\n${exported}`);
}
