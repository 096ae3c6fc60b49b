// Leads from a position in a bundle back to the author's file. A map is the author's claim: it is parsed as outside
// data, and only ever changes the text of a message.
import { isIgnored, originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';
import * as z from 'zod';

/** The limit on a source map's JSON, uncompressed. */
export const MAX_SOURCE_MAP_BYTES = 8_000_000;

/** A source map without its sources' content. `ignoreList` marks the sources that are not the author's. */
export const sourceMapSchema = z.object({
  version: z.literal(3),
  sources: z.array(z.string().max(500)).max(20_000),
  names: z.array(z.string()),
  mappings: z.string(),
  ignoreList: z.array(z.int().nonnegative()).default([]),
});

/** See {@link sourceMapSchema}. */
export type SourceMap = z.infer<typeof sourceMapSchema>;

const POSITION = /connector\.js:(\d+):(\d+)/g;
/** A whole line of a stack trace. Its function name is minified, and so of no use. */
const FRAME = /\n[ \t]*at [^\n]*?connector\.js:(\d+):(\d+)\)?(?=\n|$)/g;

/**
 * Gives a function that rewrites positions in the bundle as positions in the author's files, and drops stack frames
 * that have none. The map is decoded on first use, so keep the function.
 */
export function createPositionMapper(sourceMap: SourceMap): (text: string) => string {
  const map = new TraceMap(sourceMap);
  const locate = (lineText: string, columnText: string): string | undefined => {
    const position = { line: Number(lineText), column: Number(columnText) - 1 };
    if (position.line < 1 || position.column < 0) return undefined;
    const { source, line, column } = originalPositionFor(map, position);
    return !source || isIgnored(map, source) ? undefined : `${source}:${line}:${Number(column) + 1}`;
  };

  return (text) =>
    text
      .replace(FRAME, (_frame, line: string, column: string) => {
        const place = locate(line, column);
        return place ? `\n    at ${place}` : '';
      })
      .replace(POSITION, (position, line: string, column: string) => locate(line, column) ?? position);
}
