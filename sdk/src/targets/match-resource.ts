import { UriTemplate } from '@modelcontextprotocol/server';
import type { ResourceCall } from '../contracts/connector.ts';
import type { Manifest } from '../contracts/manifest.ts';

const MAX_URI_LENGTH = 2048;

/** The resource with this URI, or else the first template that matches it. */
export function matchResource(manifest: Manifest, uri: string): ResourceCall['params'] | undefined {
  if (uri.length > MAX_URI_LENGTH) return undefined;
  const resource = manifest.resources?.find(({ listing }) => listing.uri === uri);
  if (resource) return { name: resource.listing.name, uri, variables: {} };
  for (const { listing } of manifest.resourceTemplates ?? []) {
    const variables = new UriTemplate(listing.uriTemplate).match(uri);
    if (variables) return { name: listing.name, uri, variables };
  }
  return undefined;
}
