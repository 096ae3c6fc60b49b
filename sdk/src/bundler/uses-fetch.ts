import { transform } from 'esbuild';

const MARK = '__fusegate_fetch';
const SPELLINGS = ['fetch', 'globalThis.fetch', 'self.fetch', 'window.fetch'];

/**
 * Whether a script refers to the global `fetch`, as opposed to holding the word. It informs a reviewer and is no
 * defence: code can hide the name.
 */
export async function usesFetch(script: string): Promise<boolean> {
  if (!script.includes('fetch')) return false;
  const { code } = await transform(script, { define: Object.fromEntries(SPELLINGS.map((name) => [name, MARK])) });
  return code.includes(MARK);
}
