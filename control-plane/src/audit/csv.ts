const COLUMNS = [
  'seq',
  'time',
  'type',
  'outcome',
  'serverId',
  'tool',
  'verb',
  'principalKind',
  'principalId',
  'principalName',
  'address',
  'callId',
  'durationMs',
  'id',
  'details',
];

/** The mark makes Excel read the file as UTF-8. */
export const CSV_HEADER = `\ufeff${COLUMNS.join()}\r\n`;

/** Where a spreadsheet may begin a cell with a formula: some also split at ";", whatever the quotes. */
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029]/gu;

/** Whatever the value, it stays text on one line. */
export function toCsvCell(value: unknown): string {
  if (value === undefined) return '';
  if (typeof value === 'number') return String(value);
  const text = (typeof value === 'string' ? value : JSON.stringify(value))
    .replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(FORMULA, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

/** One line, whatever the record holds. Fields without a column of their own go into `details`, as JSON. */
export function toCsvRow(record: string): string {
  const { principal, tenantId: _tenantId, hash: _hash, ...event } = JSON.parse(record);
  const details = Object.fromEntries(Object.entries(event).filter(([name]) => !COLUMNS.slice(0, -1).includes(name)));
  const row = {
    ...event,
    principalKind: principal?.kind,
    principalId: principal?.id ?? event.principalId,
    principalName: principal?.name,
    details,
  };
  return `${COLUMNS.map((column) => toCsvCell(row[column])).join()}\r\n`;
}
