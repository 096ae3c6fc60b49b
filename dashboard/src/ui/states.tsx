import type { ReactNode } from 'react';
import { ApiError } from '../api/client.ts';
import { signInUrl } from '../shell/urls.ts';
import { Notice } from './layout.tsx';

export interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch(): unknown;
}

function Loading(): ReactNode {
  return (
    <output className="loading" aria-label="Loading">
      <span />
      <span />
      <span />
    </output>
  );
}

/** `children` is the next step: a button, or a command to copy. */
export function Empty({ title, text, children }: { title: string; text: ReactNode; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <p>{text}</p>
      {children}
    </div>
  );
}

function Failure({ error, retry }: { error: Error; retry: () => void }): ReactNode {
  const action =
    error instanceof ApiError && error.status === 401 ? (
      <a className="button" href={signInUrl()}>
        Sign in
      </a>
    ) : (
      <button type="button" className="button" onClick={retry}>
        Try again
      </button>
    );
  return (
    <Notice tone="danger" action={action}>
      {error.message}
    </Notice>
  );
}

/** The loading and error states of whatever is read from the API. An outage leaves what was shown. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  const { error } = query;
  const isGone = error instanceof ApiError && [401, 403, 404].includes(error.status);
  const data = isGone ? undefined : query.data;
  return (
    <>
      {error && <Failure error={error} retry={() => query.refetch()} />}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
