import type { Manifest } from '../contracts/manifest.ts';
import type { ToolSpec } from '../tool/tool.ts';

/** A workflow. Each principal has their own place in it. */
export interface FsmConfig {
  id: string;
  initial: string;
  states: Record<string, { on?: Record<string, string>; type?: 'final' }>;
}

type Binding = NonNullable<ToolSpec['binding']>;

/** Decides which tools are offered when. Pass it as `startServer({ attach: { fsm } })`. */
export class StateMachine {
  readonly description: Required<NonNullable<Manifest['fsm']>>;
  private readonly id: string;
  private readonly bindings = new Map<string, Binding>();

  constructor({ id, initial, states }: FsmConfig) {
    this.id = id;
    const transitions = Object.fromEntries(Object.entries(states).map(([name, { on }]) => [name, { ...on }]));
    this.description = { initial, transitions };
    this.assertStates([initial, ...Object.values(transitions).flatMap(Object.values)]);
  }

  /** The same as the tool's own `.bindState(states, event)`. */
  bindTool(tool: string, states: string | readonly string[], event?: string): this {
    this.bindings.set(tool, { states: [states].flat(), event });
    return this;
  }

  /** A misspelt tool would stay open in every state. */
  assertTools(known: ReadonlySet<string>): void {
    const unknown = [...this.bindings.keys()].find((tool) => !known.has(tool));
    if (unknown) throw new TypeError(`The state machine "${this.id}" binds "${unknown}", which is not registered.`);
  }

  /** The binding of the tool that has these names, checked against the machine. */
  bindingOf(names: string[], own: Binding | undefined): Binding | undefined {
    const binding = own ?? names.map((name) => this.bindings.get(name)).find(Boolean);
    if (!binding) return undefined;
    const { states, event } = binding;
    this.assertStates(states);
    if (event && !states.some((state) => Object.hasOwn(this.description.transitions[state] ?? {}, event))) {
      throw new TypeError(`The state machine "${this.id}" has no event "${event}" in ${states.join(' or ')}.`);
    }
    return binding;
  }

  private assertStates(states: string[]): void {
    const unknown = states.filter((state) => !Object.hasOwn(this.description.transitions, state));
    if (unknown.length > 0) throw new TypeError(`The state machine "${this.id}" has no state "${unknown[0]}".`);
  }
}
