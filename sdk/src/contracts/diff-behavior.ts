import {
  always,
  compareFields,
  compareMembers,
  delta,
  differing,
  members,
  show,
  toFields,
  toList,
  type Delta,
  type Pair,
  type Rule,
} from './diff-rules.ts';
import { compareOutputs } from './diff-schema.ts';

const RISKY = { gained: 'risky', lost: 'risky' } as const;

function limit(label: string): Rule {
  return (pair) => always(pair.after === undefined ? 'risky' : 'safe', label)(pair);
}

/** A list of objects, as one object that holds each under the value of its `key` field. */
export function keyedBy(key: string, { field, before, after }: Pair): Pair {
  const index = (items: unknown): unknown =>
    Object.fromEntries(toList(items).map((item) => [String(toFields(item).get(key)), item]));
  return { field, before: index(before), after: index(after) };
}

function compareRules(pair: Pair): Delta[] {
  const deltas = members('rule', { gained: 'breaking', lost: 'breaking' })(pair);
  return deltas.length > 0 ? deltas : delta(pair, 'cosmetic', 'rules reordered');
}

function compareCallbacks(pair: Pair): Delta[] {
  const { gained, lost } = compareMembers(pair);
  const severity = [...gained, ...lost].some((name) => /rules$/i.test(String(name))) ? 'breaking' : 'risky';
  return members('Presenter callback', { gained: severity, lost: severity })(pair);
}

function compareEmbeds(embeds: Pair): Delta[] {
  const deltas = differing(keyedBy('key', embeds)).flatMap(({ key, ...pair }) => {
    const label = `embedded Presenter at ${show(key)}`;
    if (!pair.before || !pair.after) return delta(pair, 'risky', `${label} ${pair.after ? 'added' : 'removed'}`);
    return comparePresenters(pair).map((part): Delta => ({
      ...part,
      severity: 'risky',
      description: `${label}: ${part.description}`,
    }));
  });
  return deltas.length > 0 ? deltas : delta(embeds, 'risky', 'embedded Presenters changed');
}

function comparePresenters(pair: Pair): Delta[] {
  const name = show(toFields(pair.after ?? pair.before).get('name'));
  if (pair.before === undefined) return delta(pair, 'risky', `Presenter ${name} added`);
  if (pair.after === undefined) return delta(pair, 'breaking', `Presenter ${name} removed`);
  return compareFields(pair, {
    name: always('risky', 'Presenter'),
    schema: compareOutputs,
    unchecked: (flag) =>
      delta(flag, 'breaking', `the Presenter ${flag.after ? 'no longer' : 'now'} validates and strips`),
    rules: compareRules,
    hidden: members('hidden field', { gained: 'risky', lost: 'breaking' }),
    redacted: members('redacted path', { gained: 'risky', lost: 'breaking' }),
    maxItems: limit('item limit'),
    maxNestedItems: limit('limit on nested lists'),
    callbacks: compareCallbacks,
    suggests: members('suggestion', RISKY),
    embeds: compareEmbeds,
  });
}

export function compareBehaviors(pair: Pair): Delta[] {
  // A bundle from another SDK records none. Absent then means unknown, so nothing can be shown to have stayed.
  if (pair.before === undefined) return delta(pair, 'risky', 'its behavior was not recorded before');
  const deltas = compareFields(pair, {
    tags: members('tag', { gained: 'cosmetic', lost: 'safe' }),
    middleware: always('risky', 'middleware'),
    presenter: comparePresenters,
    maxEgressBytes: limit('byte limit'),
    concurrency: always('risky', 'concurrency'),
    cacheControl: always('risky', 'cache policy'),
    invalidates: members('invalidation', RISKY),
    event: always('risky', 'state machine event'),
    proxy: always('risky', 'backend request'),
    completes: members('completion', { gained: 'safe', lost: 'risky' }),
  });
  return pair.after === undefined ? [...delta(pair, 'risky', 'its behavior is no longer recorded'), ...deltas] : deltas;
}
