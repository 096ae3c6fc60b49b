// The three tools that stand in a server's list for all the others while search is on.
import { hash } from 'node:crypto';
import type { Tool } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Agent } from '../auth/agent.ts';
import type { Offer } from '../catalog.ts';
import type { Server } from '../directory/servers.ts';
import { groupOf } from './tool-index.ts';

export const MAX_QUERY_CHARS = 500;
export const MAX_RESULTS = 20;
const MAX_GROUPS = 30;

export const searchSchema = z.object({
  query: z.string().trim().min(1).max(MAX_QUERY_CHARS).describe('The action and what it acts on: "refund a payment"'),
  limit: z.int().min(1).max(MAX_RESULTS).default(5),
});

const SEARCH_INPUT = z.toJSONSchema(searchSchema, { io: 'input' });
const CALL_INPUT = {
  type: 'object',
  properties: {
    name: { type: 'string' },
    arguments: { type: 'object', additionalProperties: true, description: "As the tool's inputSchema describes them" },
  },
  required: ['name'],
};

export type OwnNames = Record<'search' | 'read' | 'any', string>;

/** A real tool keeps its name. One that the principal has no grant for displaces nothing, since that would reveal it. */
export function ownNames(agent: Agent, { catalog }: Server): OwnNames {
  function firstFree(base: string): string {
    for (let count = 1; ; count++) {
      const name = count === 1 ? base : `${base}_${count}`;
      const real = catalog.find('tool', name);
      if (!real || !agent.mayCall(real)) return name;
    }
  }
  return { search: firstFree('search_tools'), read: firstFree('call_read_only_tool'), any: firstFree('call_tool') };
}

/** The commonest first parts of the names, such as `billing`, so that an agent knows what is worth a search. */
function describeGroups(tools: Offer[]): string {
  const groups = [...Map.groupBy(tools, groupOf)];
  const names = groups.sort(([, a], [, b]) => b.length - a.length).map(([name]) => name);
  const more = names.length > MAX_GROUPS ? ' and more' : '';
  return names.length > 0 ? ` Their names begin with: ${names.slice(0, MAX_GROUPS).join(', ')}${more}.` : '';
}

function toOffer(listing: Omit<Tool, 'inputSchema'> & { inputSchema: object }): Offer {
  const { name, annotations } = listing;
  const json = JSON.stringify(listing);
  const verb = annotations?.readOnlyHint ? 'query' : 'mutation';
  return { kind: 'tool', id: name, name, verb, json, digest: hash('sha256', json, 'base64url') };
}

/** `usable` is what the principal may call in any state, so that these stay put while a state machine moves. */
export function listOwnTools({ search, read, any }: OwnNames, usable: Offer[]): Offer[] {
  const searcher = toOffer({
    name: search,
    title: 'Search tools',
    description: `Finds this server's other tools, which are not listed, and gives their input schemas. It matches words: if nothing fits, try other ones.${describeGroups(usable)}`,
    inputSchema: SEARCH_INPUT,
    annotations: { readOnlyHint: true, openWorldHint: false },
  });
  const reader = toOffer({
    name: read,
    title: 'Call a read-only tool',
    description: `Calls a tool that ${search} found and that only reads. It refuses any other.`,
    inputSchema: CALL_INPUT,
    annotations: { readOnlyHint: true },
  });
  if (usable.every(({ verb }) => verb === 'query')) return [searcher, reader];
  const writer = toOffer({
    name: any,
    title: 'Call a tool that makes changes',
    description: `Calls a tool that ${search} found and that can change or delete something.`,
    inputSchema: CALL_INPUT,
    annotations: { readOnlyHint: false, destructiveHint: true },
  });
  return [searcher, reader, writer];
}
