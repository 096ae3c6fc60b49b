// Turns a grouped definition back into the flat tools that the same connector lists when it runs by itself.
import type { ManifestTool } from '@fusegate/sdk/contracts';
import { toListedName, type GroupedTool, type Property } from './registration.ts';

export interface FlatTool extends ManifestTool {
  /** What dispatch needs: the registered name, and the argument that picks the action. */
  route: { tool: string; discriminator: string; action: string };
}

interface Parameter {
  name: string;
  property: Property;
  offeredTo: string[];
  requiredFor: string[];
}

const GENERATED_TAIL = '. Select operation via';
const ALWAYS_REQUIRED = '(always required)';
/** Only a parameter's description ends like this, never the discriminator's. */
const REQUIREDNESS = /(?:^|\. )(?:(?:Required for|For): [\w.-]+(?:, [\w.-]+)*|\(always required\))$/;

/** Splits the text at the last `label` that stands at its start or after `. `. */
function splitAtLabel(text: string, label: string): [before: string, after: string] | undefined {
  const place = `. ${text}`.lastIndexOf(`. ${label}`);
  return place < 0 ? undefined : [text.slice(0, place), text.slice(place + label.length)];
}

/** Cuts `<label>a, b` off the end, unless it names something other than actions, as an author's own words may. */
function cutActions(text: string, label: string, actions: string[]): [rest: string, named: string[]] {
  const [before, after] = splitAtLabel(text, label) ?? [];
  const named = after?.split(', ');
  if (before === undefined || !named?.every((name) => actions.includes(name))) return [text, []];
  return [before.replace(/\. $/, ''), named];
}

function readParameter([name, given]: [string, Property], actions: string[], required: string[]): Parameter {
  const { description: text = '', ...rest } = given;
  const describe = (description: string): Property => (description === '' ? rest : { ...rest, description });
  const [before, after] = splitAtLabel(text, ALWAYS_REQUIRED) ?? [];
  if (before !== undefined && after === '') {
    return { name, property: describe(before.replace(/\. $/, '')), offeredTo: actions, requiredFor: actions };
  }
  const [withoutOptional, optionalFor] = cutActions(text, 'For: ', actions);
  const [description, requiredFor] = cutActions(withoutOptional, 'Required for: ', actions);
  const offeredTo = [...requiredFor, ...optionalFor];
  if (offeredTo.length > 0) return { name, property: describe(description), offeredTo, requiredFor };
  return { name, property: given, offeredTo: actions, requiredFor: required.includes(name) ? actions : [] };
}

/** The `- 'action': text` items under `Workflow:`. An item runs on until the next one. */
function readWorkflow(description: string, actions: string[]): Map<string, string> {
  const items = new Map<string, string>();
  const lines = description.split('\n');
  let current: string | undefined;
  for (const line of lines.slice(lines.findIndex((text) => text.trimEnd().endsWith('Workflow:')) + 1)) {
    const [, action = '', text = ''] = /^- '([^']+)': ?(.*)/s.exec(line) ?? [];
    if (actions.includes(action) && !items.has(action)) items.set((current = action), text);
    else if (current !== undefined) items.set(current, `${items.get(current)}\n${line}`);
  }
  return items;
}

/** Gives nothing when an author's own parameter has overwritten the discriminator, which makes the tool uncallable. */
export function flatten({ name: tool, definition }: GroupedTool): FlatTool[] {
  const { description = '', inputSchema, annotations, title, icons, outputSchema } = definition;
  const { properties = {}, required = [], ...schemaRest } = inputSchema;
  const [discriminator = ''] = required;
  const { [discriminator]: selector, ...others } = properties;
  if (!selector?.enum || REQUIREDNESS.test(selector.description ?? '')) return [];

  const actions = selector.enum.map(String);
  const parameters = Object.entries(others).map((entry) => readParameter(entry, actions, required));
  const [summary = ''] = description.split(GENERATED_TAIL);
  const workflow = actions.length > 1 ? readWorkflow(description, actions) : undefined;

  return actions.map((action) => {
    const id = actions.length === 1 && action === 'default' ? tool : `${tool}.${action}`;
    const own = parameters.filter(({ offeredTo }) => offeredTo.includes(action));
    const needed = own.filter(({ requiredFor }) => requiredFor.includes(action)).map(({ name }) => name);
    const listing = {
      name: toListedName(id),
      description: workflow?.get(action)?.trim() || summary,
      inputSchema: {
        ...schemaRest,
        properties: Object.fromEntries(own.map(({ name, property }) => [name, property])),
        ...(needed.length > 0 && { required: needed }),
      },
      annotations,
      ...(!workflow && { title, icons, outputSchema }),
    };
    return { id, listing, route: { tool, discriminator, action } };
  });
}
