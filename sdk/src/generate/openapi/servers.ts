import type { Document } from './document.ts';

function usable(url: string): boolean {
  return /^https?:\/\/[^/?#@{}\s]+(?:\/[^?#{}\s]*)?$/i.test(url) && URL.canParse(url);
}

/** The first absolute URL among `servers`, with its variables at their defaults. */
export function readServers(document: Document, servers: unknown): string | undefined {
  return document
    .list(servers)
    .map((value) => {
      const { url, variables } = document.resolve(value);
      const declared = new Map(document.entries(variables));
      return (document.name(url) ?? '').replace(/\{([^{}]*)\}/g, (whole, name: string) =>
        declared.has(name) ? (document.name(document.resolve(declared.get(name)).default) ?? '') : whole,
      );
    })
    .map((url) => (url.startsWith('//') ? `https:${url}` : url))
    .find(usable);
}

/** Absent where the document gives only a path, which means "wherever this document was served". */
export function readBaseUrl(document: Document): string | undefined {
  const { root } = document;
  if (!document.isSwagger) return readServers(document, root.servers);
  const schemes = document.list(root.schemes);
  const scheme = schemes.includes('http') && !schemes.includes('https') ? 'http' : 'https';
  const url = `${scheme}://${document.name(root.host) ?? ''}${document.name(root.basePath) ?? ''}`;
  return usable(url) ? url : undefined;
}
