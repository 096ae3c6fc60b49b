import { hash } from 'node:crypto';
import type { Manifest, ManifestTool } from '@fusegate/sdk/contracts';
import { findMirroredParameters, type MirroredParameter } from './protocol/headers.ts';

export type OfferKind = 'tool' | 'prompt' | 'resource' | 'template';

/** A tool, prompt, resource or resource template of a server. */
export interface Offer {
  kind: OfferKind;
  /** As its author wrote it. */
  id: string;
  /** As it is listed. */
  name: string;
  /** Prompts and resources are queries. */
  verb: 'query' | 'mutation' | 'action';
  /** Its entry in a list, as JSON that begins with the name. */
  json: string;
  /** Changes when that entry does. */
  digest: string;
  /** A resource's URI, or a template's. */
  uri?: string;
  states?: string[];
  mirrored?: MirroredParameter[];
  requiredArguments?: string[];
  /** Of a virtual server's tool: the member that it comes from, and what it is there. */
  origin?: { prefix: string; offer: Offer };
}

export interface Catalog {
  lists: Record<OfferKind, Offer[]>;
  /** Tools and prompts answer to both of their names; resources and templates to their URI. */
  find(kind: OfferKind, key: string): Offer | undefined;
}

function verbOf({ listing: { annotations } }: ManifestTool): Offer['verb'] {
  if (annotations?.readOnlyHint === true) return 'query';
  return annotations?.destructiveHint === false ? 'action' : 'mutation';
}

function toOffer(kind: OfferKind, { id, listing }: { id: string; listing: { name: string } }): Offer {
  const { name, ...rest } = listing;
  const json = JSON.stringify({ name, ...rest });
  return { kind, id, name, verb: 'query', json, digest: hash('sha256', json, 'base64url') };
}

/** A member's tool, as a virtual server lists it. */
export function renameOffer(origin: NonNullable<Offer['origin']>, { id, name }: Pick<Offer, 'id' | 'name'>): Offer {
  const { offer } = origin;
  const opening = (named: string): string => `{"name":${JSON.stringify(named)}`;
  const json = opening(name) + offer.json.slice(opening(offer.name).length);
  return { ...offer, id, name, json, digest: `${name} ${offer.digest}`, origin };
}

function index(offers: Offer[]): Map<string, Offer> {
  return new Map(
    offers.flatMap((offer) => (offer.uri ? [offer.uri] : [offer.id, offer.name]).map((key) => [key, offer])),
  );
}

export function createCatalog(manifest: Manifest | undefined): Catalog {
  const { tools = [], prompts = [], resources = [], resourceTemplates = [] } = manifest ?? {};
  return catalogOf({
    tool: tools.map((tool) => ({
      ...toOffer('tool', tool),
      verb: verbOf(tool),
      states: tool.states,
      mirrored: findMirroredParameters(tool.listing.inputSchema),
    })),
    prompt: prompts.map((prompt) => ({
      ...toOffer('prompt', prompt),
      requiredArguments: prompt.listing.arguments?.filter(({ required }) => required).map(({ name }) => name),
    })),
    resource: resources.map((entry) => ({ ...toOffer('resource', entry), uri: entry.listing.uri })),
    template: resourceTemplates.map((entry) => ({ ...toOffer('template', entry), uri: entry.listing.uriTemplate })),
  });
}

export function catalogOf(lists: Catalog['lists']): Catalog {
  const indexes = {
    tool: index(lists.tool),
    prompt: index(lists.prompt),
    resource: index(lists.resource),
    template: index(lists.template),
  };
  return { lists, find: (kind, key) => indexes[kind].get(key) };
}
