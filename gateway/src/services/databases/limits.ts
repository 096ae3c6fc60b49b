/** docs/databases.md says what each one bounds and how it fails. */
export const DATABASE_LIMITS = {
  // For each statement.
  statementMs: 30_000,
  maxRows: 10_000,
  maxBytes: 8 * 1024 * 1024,
  // For each node.
  maxConnections: 10,
  maxConnectionsPerTenant: 50,
  connectMs: 30_000,
  idleMs: 30_000,
};

export type DatabaseLimits = typeof DATABASE_LIMITS;
