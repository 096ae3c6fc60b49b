import { reveal, toRevealedJson } from '../contracts/reveal.ts';
import type { Shell } from './shell.ts';

/** The exit code of a deploy, rollback or promotion that awaits approval. */
export const EXIT_HELD = 3;

export function printJson(value: unknown): void {
  console.log(toRevealedJson(value));
}

export function report(shell: Shell, { json }: { json?: boolean }, value: unknown, text: string): void {
  if (json) printJson(value);
  else shell.print(text);
}

/** Columns by heading. */
export function toTable<Item>(items: Item[], columns: Record<string, (item: Item) => string>): string {
  const rows = [Object.keys(columns), ...items.map((item) => Object.values(columns).map((cell) => cell(item)))];
  const widths = Object.keys(columns).map((_, at) =>
    rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0),
  );
  return rows
    .map((row) =>
      row
        .map((cell, at) => cell.padEnd(widths[at] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** Such as "2027-01-04 12:00Z". */
export function toMinute(time: string | null): string {
  return time ? `${time.slice(0, 16).replace('T', ' ')}Z` : '-';
}

/** One change to a contract, on one line. */
export function describeChange(change: Record<'severity' | 'kind' | 'name' | 'description', string>): string {
  return reveal(`${change.severity.padEnd(8)}  ${change.kind} ${change.name}: ${change.description}`);
}
