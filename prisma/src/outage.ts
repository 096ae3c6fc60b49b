const CODES = [
  // Node's sockets.
  /^E(CONN(REFUSED|RESET|ABORTED)|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|(HOST|NET)(UNREACH|DOWN))$/,
  // SQLSTATE: connection, login, resources, shutdown or cancellation, I/O; a lock or idle timeout; a standby.
  /^((08|28|53|57|58)[0-9A-Z]{3}|55P03|25P03|25006)$/,
  // Prisma: login, unreachable, timeouts, TLS, closed; no free connection; too many connections.
  /^P(1000|1001|1002|1008|1010|1011|1017|2024|2037)$/,
];

// pg gives its own failures no code, and Prisma gives a transaction's timeouts the code of its misuse.
const MESSAGES = [
  /^Connection terminated/,
  /^timeout exceeded when trying to connect/,
  /^Query read timeout/,
  /^Client .* is not queryable/,
  /^Cannot use a pool after calling end/,
  // How a timeout reaches an operation that was under way.
  /^The transaction has ended/m,
  /^Transaction API error: (Unable to start a transaction|.* expired transaction)/m,
];

const ADAPTER_KINDS = new Set(['DatabaseNotReachable', 'ConnectionClosed', 'SocketTimeout', 'TlsConnectionError']);

/** Whether the database could not be reached or did not answer in time, as opposed to refusing a statement. */
export function isDatabaseDown(error: unknown): boolean {
  if (typeof error !== 'object' || error === null) return false;
  // Every field is checked before use.
  const { code, originalCode, kind, message, cause, meta, driverAdapterError } = error as Record<string, unknown>;
  return (
    matches(CODES, originalCode ?? code) ||
    matches(MESSAGES, message) ||
    (typeof kind === 'string' && ADAPTER_KINDS.has(kind)) ||
    isDatabaseDown(meta ?? driverAdapterError ?? cause)
  );
}

function matches(patterns: RegExp[], text: unknown): boolean {
  return typeof text === 'string' && patterns.some((pattern) => pattern.test(text));
}
