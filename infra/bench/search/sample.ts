// A catalogue of 500 tools of 25 services, and model-labelled queries for it. The ranking may be tuned on `tuning`
// only. The held-out sets were written without sight of it, and must stay as they are: `held-out` avoids the tools'
// own words, and `held-out-2` neither seeks nor avoids them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ManifestTool } from '@fusegate/sdk/contracts';
import { withTools, type Code } from '../../e2e/bundles.ts';

export type QuerySet = 'held-out' | 'held-out-2' | 'tuning';

/** `?` reads, `+` adds and `!` changes or destroys. */
const TOOL = /^([?+!]) (\w+)\((.*?)\) (.+)$/;

function readLines(name: string): string[] {
  return readFileSync(join(import.meta.dirname, `${name}.txt`), 'utf8')
    .trimEnd()
    .split('\n');
}

function toTool(service: string, line: string): ManifestTool {
  const [, mark, action, parameters = '', description] = TOOL.exec(line) ?? [];
  const names = parameters.split(' ');
  const inputSchema = {
    type: 'object' as const,
    properties: Object.fromEntries(names.map((name) => [name.replace('?', ''), { type: 'string' }])),
    required: names.filter((name) => !name.endsWith('?')),
  };
  const annotations = { readOnlyHint: mark === '?', destructiveHint: mark === '!' };
  return {
    id: `${service}.${action}`,
    listing: { name: `${service}_${action}`, description, inputSchema, annotations },
  };
}

export function readTools(): ManifestTool[] {
  const tools: ManifestTool[] = [];
  let service = '';
  for (const line of readLines('tools')) {
    if (line.startsWith('[')) service = line.slice(1, -1);
    else tools.push(toTool(service, line));
  }
  return tools;
}

export function readQueries(set: QuerySet): { tool: string; query: string }[] {
  return readLines(set).map((line) => ({
    tool: line.slice(0, line.indexOf(' ')),
    query: line.slice(line.indexOf(' ') + 1),
  }));
}

/** Copies of the catalogue under other names, so that every word is in as large a share of the tools. */
export function repeatTools(times: number): ManifestTool[] {
  return Array.from({ length: times }, (_, copy) => (copy ? `c${copy}` : '')).flatMap((prefix) =>
    readTools().map(({ id, listing }) => ({ id: prefix + id, listing: { ...listing, name: prefix + listing.name } })),
  );
}

/** A connector whose tools answer with their own ids. */
export function toConnector(tools: ManifestTool[]): Code {
  return withTools(`...${JSON.stringify(tools)}.map(({ id, listing: { description, annotations, inputSchema } }) => {
    const verb = annotations.readOnlyHint ? 'query' : annotations.destructiveHint ? 'mutation' : 'action';
    return Object.keys(inputSchema.properties)
      .reduce((tool, name) => tool[inputSchema.required.includes(name) ? 'withString' : 'withOptionalString'](name), f[verb](id))
      .describe(description)
      .handle(() => id);
  })`);
}
