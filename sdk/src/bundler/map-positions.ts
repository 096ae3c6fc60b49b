import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';
import { STUB_NAMESPACE } from './node-stubs.ts';
import { SDK_NAMESPACE } from './own-sdk.ts';

const POSITION = /connector\.js:(\d+):(\d+)/g;
/** A whole line of a stack trace. Its function name is minified, and so of no use. */
const FRAME = /\n[ \t]*at [^\n]*?connector\.js:(\d+):(\d+)\)?(?=\n|$)/g;

/** Rewrites positions in the bundle as positions in the author's files, and drops stack frames that have none. */
export function mapPositions(text: string, sourceMap: string): string {
  const map = new TraceMap(sourceMap);
  const locate = (lineText: string, columnText: string): string | undefined => {
    const position = { line: Number(lineText), column: Number(columnText) - 1 };
    if (position.line < 1 || position.column < 0) return undefined;
    const { source, line, column } = originalPositionFor(map, position);
    if (source === null || [SDK_NAMESPACE, STUB_NAMESPACE].some((name) => source.includes(`${name}:`)))
      return undefined;
    return `${source}:${line}:${column + 1}`;
  };

  return text
    .replace(FRAME, (_frame, line: string, column: string) => {
      const place = locate(line, column);
      return place ? `\n    at ${place}` : '';
    })
    .replace(POSITION, (position, line: string, column: string) => locate(line, column) ?? position);
}
