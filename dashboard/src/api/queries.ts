import {
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
} from '@tanstack/react-query';
import { ApiError, call, type Input, type Item, type ListRoute, type Output, type Route } from './client.ts';

const MAX_PAGE_ITEMS = 200;

// The platform may well be on this machine, so requests go out even when the browser thinks that it is offline.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: 'always',
      retry: (failures, error) => failures < 1 && error instanceof ApiError && error.status === 0,
    },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

interface Reading {
  enabled?: boolean;
  refetchInterval?: number | false;
}

export function useApi<R extends Route>(route: R, input: Input<R>, options?: Reading): UseQueryResult<Output<R>> {
  return useQuery({ queryKey: ['one', route, input], queryFn: ({ signal }) => call(route, input, signal), ...options });
}

interface Page<One> {
  items: One[];
  nextCursor: string | null;
}

function readPage<R extends ListRoute>(route: R, input: Input<R>, signal: AbortSignal): Promise<Page<Item<R>>> {
  // `ListRoute` holds only the routes that answer with a page.
  return call(route, input, signal) as Promise<Page<Item<R>>>;
}

/** The pages of a list that have been asked for so far, as one array. */
export function useList<R extends ListRoute>(
  route: R,
  input: Input<R>,
  options?: Reading,
): UseInfiniteQueryResult<Item<R>[]> {
  return useInfiniteQuery({
    queryKey: ['pages', route, input],
    queryFn: ({ pageParam, signal }) => readPage(route, { ...input, cursor: pageParam }, signal),
    initialPageParam: '',
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    ...options,
  });
}

/** A whole list, to choose from or to look names up in. */
export function useAll<R extends ListRoute>(route: R, input: Input<R>, options?: Reading): UseQueryResult<Item<R>[]> {
  return useQuery({
    queryKey: ['all', route, input],
    async queryFn({ signal }) {
      const items: Item<R>[] = [];
      for (let cursor: string | null = ''; cursor !== null;) {
        const page: Page<Item<R>> = await readPage(route, { ...input, limit: MAX_PAGE_ITEMS, cursor }, signal);
        items.push(...page.items);
        cursor = page.nextCursor;
      }
      return items;
    },
    staleTime: 30_000,
    ...options,
  });
}

/** After a change, everything on the screen is read again, so no page has to know what the change touched. */
export function useChange<Given, Result>(
  change: (given: Given) => Promise<Result>,
): UseMutationResult<Result, Error, Given> {
  return useMutation({ mutationFn: change, onSuccess: () => queryClient.invalidateQueries() });
}
