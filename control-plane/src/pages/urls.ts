import * as z from 'zod';
import type { Deps } from '../deps.ts';

export const PAGES_PATH = '/api/v1/auth';

/** Where to go after signing in: a path, which is put after our own URL and so cannot lead to another site. */
export const nextSchema = z
  .string()
  .regex(/^\/[!-~]{0,1000}$/)
  .catch('/');

export function pageUrl(
  { publicUrl }: Pick<Deps, 'publicUrl'>,
  page: string,
  query: Record<string, string | undefined> = {},
): string {
  const url = new URL(`${publicUrl}${PAGES_PATH}/${page}`);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  return url.href;
}
