import { compilePatterns, type Policy } from '@fusegate/platform';
import type { Route, Stop } from '../virtual/route.ts';

type Rule = Policy['callApprovals'][number];

/** On what terms a call may be approved. */
export type Terms = Omit<Rule, 'tools' | 'verbs'>;

const HIGHEST_FIRST = ['owner', 'admin', 'developer'] as const;

function rulesAt({ server, offer }: Stop): Rule[] {
  if (offer.kind !== 'tool') return [];
  return server.policy.callApprovals.filter(
    ({ tools, verbs }) => (!verbs || verbs.includes(offer.verb)) && (!tools || compilePatterns(tools)(offer)),
  );
}

/** One approval must satisfy every rule on the route. */
function strictest(rules: Rule[]): Terms | null {
  const approverRole = HIGHEST_FIRST.find((role) => rules.some((rule) => rule.approverRole === role));
  if (!approverRole) return null;
  return {
    approverRole,
    allowSelf: rules.every((rule) => rule.allowSelf),
    expiresAfterMs: Math.min(...rules.map((rule) => rule.expiresAfterMs)),
  };
}

// A route's stops are replaced when any server on it changes.
const known = new WeakMap<Stop[], Terms | null>();

/** Null when its calls need no approval. */
export function termsOf({ stops }: Route): Terms | null {
  let terms = known.get(stops);
  if (terms === undefined) known.set(stops, (terms = strictest(stops.flatMap(rulesAt))));
  return terms;
}
