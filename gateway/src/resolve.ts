import type { Call, CompletionCall } from '@fusegate/sdk/contracts';
import { UriTemplate } from '@modelcontextprotocol/server';
import type { Offer } from './catalog.ts';
import type { Server } from './directory/servers.ts';

/** What a client asks for, in its own words. `key` is a name or a URI. */
export type Ask = { key: string } & (
  | { method: 'tools/call'; arguments: Record<string, unknown> }
  | { method: 'prompts/get'; arguments: Record<string, string> }
  | { method: 'resources/read' }
  | ({ method: 'completion/complete' } & Omit<CompletionCall['params'], 'name'>)
);

/** A call's method and parameters, as the connector gets them. */
export type Order = {
  [Method in Call['method']]: Pick<Extract<Call, { method: Method }>, 'method' | 'params'>;
}[Call['method']];

export interface Resolved {
  offer: Offer;
  order: Order;
}

export function resolveUri({ catalog, allowance }: Server, uri: string): Resolved | undefined {
  const read = (offer: Offer, variables = {}): Resolved => ({
    offer,
    order: { method: 'resources/read', params: { name: offer.name, uri, variables } },
  });
  const resource = catalog.find('resource', uri);
  if (resource) return read(resource);
  if (catalog.lists.template.length === 0) return undefined;
  // A template becomes a backtracking expression, and a tenant wrote it.
  const work = (): Resolved | undefined => {
    for (const offer of catalog.lists.template) {
      const template = offer.uri ?? '';
      const variables = uri.startsWith(template.split(/[{%]|[^!-~]/, 1).join()) && match(template, uri);
      if (variables) return read(offer, variables);
    }
    return undefined;
  };
  return allowance.run({ chars: uri.length, steps: Infinity, advice: 'Nothing ran. Use a shorter URI.', work });
}

function match(template: string, uri: string): object | null {
  try {
    return new UriTemplate(template).match(uri);
  } catch {
    // A malformed template, or a malformed escape in the URI, matches nothing.
    return null;
  }
}

/** Without the prefixes of virtual servers. */
function ownName({ name, origin }: Offer): string {
  return origin ? ownName(origin.offer) : name;
}

export function resolve(server: Server, ask: Ask): Resolved | undefined {
  const { catalog } = server;
  switch (ask.method) {
    case 'tools/call': {
      const offer = catalog.find('tool', ask.key);
      return (
        offer && { offer, order: { method: ask.method, params: { name: ownName(offer), arguments: ask.arguments } } }
      );
    }
    case 'prompts/get': {
      const offer = catalog.find('prompt', ask.key);
      return offer && { offer, order: { method: ask.method, params: { name: offer.name, arguments: ask.arguments } } };
    }
    case 'resources/read':
      return resolveUri(server, ask.key);
    case 'completion/complete': {
      const { method, key, ...params } = ask;
      const offer = catalog.find(ask.of, key);
      return offer && { offer, order: { method, params: { ...params, name: offer.name } } };
    }
  }
}
