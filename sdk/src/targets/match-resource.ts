import { UriTemplate } from '@modelcontextprotocol/server';
import type { ResourceCall } from '../contracts/connector.ts';
import type { Manifest } from '../contracts/manifest.ts';

const MAX_URI_LENGTH = 2048;
const MAX_SPLITS = 10_000;

/**
 * A template becomes a backtracking expression, so a URI full of hyphens could hold `{year}-{month}-{day}` for seconds.
 * This bounds the ways in which the URI could be divided among the variables.
 */
function countSplits(template: string, uri: string): number {
  const crossesSlashes = /\{[+#]/.test(template);
  let splits = 1;
  for (const [, literal, operator] of template.matchAll(/\}([^{]*)\{([./?&]?)/g)) {
    const separator = `${literal}${operator}`;
    if (crossesSlashes || !separator.includes('/')) splits *= Math.max(1, uri.split(separator).length - 1);
  }
  return splits;
}

/** The resource with this URI, or else the first template that matches it. */
export function matchResource(manifest: Manifest, uri: string): ResourceCall['params'] | undefined {
  if (uri.length > MAX_URI_LENGTH) return undefined;
  const resource = manifest.resources?.find(({ listing }) => listing.uri === uri);
  if (resource) return { name: resource.listing.name, uri, variables: {} };
  for (const { listing } of manifest.resourceTemplates ?? []) {
    if (countSplits(listing.uriTemplate, uri) > MAX_SPLITS) continue;
    const variables = new UriTemplate(listing.uriTemplate).match(uri);
    if (variables) return { name: listing.name, uri, variables };
  }
  return undefined;
}
