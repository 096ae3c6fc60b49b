// Runs a call under a connector's saved `state` and its state machine. Loading a key takes its lease until the call
// ends, so no update is lost between nodes. Put the machine outside the state, as every caller does: leases taken in
// one order cannot deadlock. A failure to load or save rejects, and the call's own result must then not be sent.
import { toolError } from '../response/tool-error.ts';
import { fsmStateKey, type CallChannel, type CallResult, type Principal } from './connector.ts';
import type { Manifest } from './manifest.ts';

type Run = () => CallResult | Promise<CallResult>;
type Machine = NonNullable<Manifest['fsm']>;

const STATE_KEY = 'state';

/** A connector's `state` object, as JSON text. */
export interface StateAccess {
  read(): string;
  /** Replaces the state in place. */
  write(json: string): void;
}

/** Makes the function that runs each call of one connector: load the state, run, and save it if it changed. */
export function withSavedState(state: StateAccess): (channel: CallChannel, run: Run) => Promise<CallResult> {
  let initial: string | undefined;
  return async (channel, run) => {
    initial ??= state.read();
    const before = (await channel.ask('loadState', { key: STATE_KEY })) ?? initial;
    // This also undoes the changes of an earlier call whose save failed.
    state.write(before);
    const result = await run();
    const json = state.read();
    if (json !== before) await channel.ask('saveState', { key: STATE_KEY, json });
    return result;
  };
}

/** Where a principal is, given the saved JSON text. A state that a later deployment removed counts as the first. */
export function currentFsmState({ initial, transitions }: Machine, saved: string | null | undefined): string {
  const state: unknown = JSON.parse(saved ?? 'null');
  return typeof state === 'string' && (!transitions || Object.hasOwn(transitions, state)) ? state : initial;
}

/** A tool's place in the state machine. */
export interface FsmGate {
  fsm: Machine;
  tool: string;
  states: readonly string[];
  event?: string | undefined;
}

/** Refuses the call outside the tool's states. After a finished result that is no error, sends the tool's event. */
export async function runUnderFsm(
  { fsm, tool, states, event }: FsmGate,
  { channel, principal }: { channel: CallChannel; principal: Principal },
  run: Run,
): Promise<CallResult> {
  const key = fsmStateKey(principal);
  const currentState = currentFsmState(fsm, await channel.ask('loadState', { key }));
  if (!states.includes(currentState)) {
    return toolError('FORBIDDEN', {
      message: `"${tool}" cannot be called in the state "${currentState}".`,
      suggestion: 'Nothing was run. List the tools to see which are available now.',
      details: { currentState, blockedTool: tool },
    });
  }
  const result = await run();
  const next = event === undefined ? undefined : fsm.transitions?.[currentState]?.[event];
  if (typeof next === 'string' && next !== currentState && 'content' in result && !result.isError) {
    await channel.ask('saveState', { key, json: JSON.stringify(next) });
  }
  return result;
}
