import type { ReactNode } from 'react';
import { Loaded, type Query } from './states.tsx';

interface TableProps<Row> {
  label: string;
  /** Each column's cell, by its heading. */
  columns: Record<string, (row: Row) => ReactNode>;
  actions?: false | ((row: Row) => ReactNode);
  empty?: ReactNode;
}

interface Paged {
  hasNextPage?: boolean;
  isFetchingNextPage?: boolean;
  fetchNextPage?(): unknown;
}

function keyOf(row: object, index: number): string | number {
  return 'id' in row && typeof row.id === 'string' ? row.id : index;
}

export function Table<Row extends object>(props: TableProps<Row> & { rows: Row[] }): ReactNode {
  const { label, rows, actions, empty } = props;
  const columns = Object.entries(props.columns);
  if (rows.length === 0) return empty;
  return (
    <div className="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(([heading]) => (
              <th key={heading}>{heading}</th>
            ))}
            {actions && (
              <th>
                <span className="unseen">Actions</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf(row, index)}>
              {columns.map(([heading, cell]) => (
                <td key={heading} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
              {actions && <td className="actions">{actions(row)}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function More({ query }: { query: Paged }): ReactNode {
  if (!query.hasNextPage) return null;
  const { isFetchingNextPage: busy } = query;
  return (
    <button type="button" className="button more" aria-disabled={busy} onClick={() => busy || query.fetchNextPage?.()}>
      Show more
    </button>
  );
}

/** A table of a list from the API, with its loading, empty and error states, and its further pages. */
export function List<Row extends object>(props: TableProps<Row> & { query: Query<Row[]> & Paged }): ReactNode {
  const { query, ...table } = props;
  return (
    <>
      <Loaded query={query}>{(rows) => <Table rows={rows} {...table} />}</Loaded>
      <More query={query} />
    </>
  );
}
