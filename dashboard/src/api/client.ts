// The only way to the admin API. A route is named as `openapi.json` names it, which gives it its types.
import type { Routes } from './routes.ts';

export type Route = keyof Routes;
/** Path and query parameters side by side, and the JSON under `body`. */
export type Input<R extends Route> = Routes[R]['input'];
export type Output<R extends Route> = Routes[R]['output'];
export type Body<R extends Route> = Input<R> extends { body: infer Sent } ? Sent : never;
export type ListRoute = { [R in Route]: Output<R> extends { nextCursor: string | null } ? R : never }[Route];
export type Item<R extends Route> = Output<R> extends { items: (infer One)[] } ? One : never;

export class ApiError extends Error {
  /** 0 when no answer came. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Also for a download link. */
export function urlOf<R extends Route>(route: R, input: Input<R>): string {
  const { body: _body, ...parameters }: Record<string, unknown> = input;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined && value !== '') query.set(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
  const path = route.slice(route.indexOf('/')).replace(/\{(\w+)\}/g, (_match, name: string) => {
    const value = query.get(name) ?? '';
    // A browser resolves these, and the request would go to another route.
    if (/^\.{0,2}$/.test(value)) throw new ApiError(404, `"${value}" is not a valid ${name}.`);
    query.delete(name);
    return encodeURIComponent(value);
  });
  return new URL(`api/v1${path}${query.size > 0 ? `?${query}` : ''}`, document.baseURI).href;
}

export async function call<R extends Route>(route: R, input: Input<R>, signal?: AbortSignal): Promise<Output<R>> {
  const sent = 'body' in input && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(input.body) };
  const response = await fetch(urlOf(route, input), { method: route.split(' ')[0], signal, ...sent }).catch(() => {
    throw new ApiError(0, 'Fusegate did not answer. Check your connection, and try again.');
  });
  const isJson = response.headers.get('content-type')?.startsWith('application/json');
  const answer = isJson && response.status !== 204 ? await response.json() : null;
  if (!response.ok) throw new ApiError(response.status, answer?.message ?? `The answer was HTTP ${response.status}.`);
  return answer;
}
