// Finds a document's operations and names them. Names are given before any is left out, so that choosing other tags
// renames no tool.
import { Fault } from '../../contracts/fault.ts';
import type { Skipped } from '../plan.ts';
import { clip, snakeCase } from '../source.ts';
import { toolNamer } from '../tool-names.ts';
import { Unsupported, type Document, type Node } from './document.ts';

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'];

export interface Found {
  id: string;
  group: string;
  method: string;
  path: string;
  tags: string[];
  pathItem: Node;
  operation: Node;
}

/** Runs `work`, and records why if the document asks for what cannot be done. */
export function attempt<Result>(skipped: Skipped[], what: string, work: () => Result[]): Result[] {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    skipped.push({ what: clip(what, 200) ?? '', reason: `${clip(error.message, 400)}.` });
    return [];
  }
}

export function findOperations(document: Document, skipped: Skipped[]): Found[] {
  const nameTool = toolNamer();
  return document.entries(document.root.paths).flatMap(([path, value]) =>
    attempt(skipped, path, () => {
      if (path.startsWith('x-')) return [];
      if (!document.name(path)?.startsWith('/')) throw new Unsupported('a path must begin with "/"');
      const pathItem = document.resolve(value);
      return document.entries(pathItem).flatMap(([key, node]): Found[] => {
        const method = key.toLowerCase();
        if (!METHODS.includes(method)) return [];
        document.spend(100);
        const operation = document.resolve(node);
        const tags = document.list(operation.tags).flatMap((tag) => document.name(tag) ?? []);
        const group = tags[0] === undefined ? '' : snakeCase(tags[0], 'api');
        const stated = document.name(operation.operationId) ?? '';
        const action = /[A-Za-z\d]/.test(stated)
          ? stated
          : snakeCase(`${method} ${path.replaceAll('{', ' by ')}`, 'api');
        const id = nameTool(group, action);
        return [{ id, group: group || 'api', method: method.toUpperCase(), path, tags, pathItem, operation }];
      });
    }),
  );
}

export function chooseByTag(operations: Found[], tags: string[]): Found[] {
  const fold = (tag: string): string => tag.trim().toLowerCase();
  const offered = new Map(operations.flatMap((found) => found.tags.map((tag) => [fold(tag), tag] as const)));
  const unknown = tags.find((tag) => !offered.has(fold(tag)));
  if (unknown !== undefined) {
    const choices = clip([...offered.values()].join(', '), 2000) ?? 'none';
    throw new Fault('bad_request', `No operation has the tag "${unknown}". The document's tags are: ${choices}.`);
  }
  const wanted = new Set(tags.map(fold));
  return operations.filter((found) => wanted.size === 0 || found.tags.some((tag) => wanted.has(fold(tag))));
}
