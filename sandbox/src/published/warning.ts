/** The first warning of every manifest that is made from a bundle of the published CLI, and so its mark. */
export const PUBLISHED_WARNING =
  'This bundle was built by the published MCP Fusion CLI, so its Presenters are not enforced: undeclared and hidden ' +
  'fields can reach agents. Middleware may be skipped on tools that share a prefix, and rate limits reset when the ' +
  "connector sleeps. To enforce them, run Fusegate's own `mcpfusion deploy` in the same project: it rebuilds the " +
  "connector with Fusegate's SDK.";
