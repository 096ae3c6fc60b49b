// Runs a connector's calls outside the platform. stdio, HTTP, `attachToServer` and the tester all come through here.
import {
  fsmStateKey,
  type Call,
  type CallChannel,
  type CallNotice,
  type CallResult,
  type Connector,
  type Principal,
} from '../contracts/connector.ts';
import type { Manifest, ManifestTool } from '../contracts/manifest.ts';
import { currentFsmState } from '../contracts/stateful.ts';
import { CallServices, Memory, type OpenDatabase } from './services.ts';

/** What a call asks for, without who asks. */
export type Asked = {
  [Method in Call['method']]: Pick<Extract<Call, { method: Method }>, 'method' | 'params'>;
}[Call['method']];

/** The client's end of a running call. */
export interface Caller {
  signal: AbortSignal;
  notify(notice: CallNotice): void;
}

export class Runner {
  readonly manifest: Manifest;
  private readonly connector: Connector;
  private readonly openDatabase: OpenDatabase | undefined;
  private readonly memory: Memory;

  constructor(connector: Connector, openDatabase?: OpenDatabase, memory = new Memory()) {
    this.memory = memory;
    this.connector = connector;
    this.manifest = connector.manifest;
    this.openDatabase = openDatabase;
  }

  /** The principal's place in the state machine, when the connector has one. */
  stateOf(principal: Principal): string | undefined {
    const { fsm } = this.manifest;
    return fsm && currentFsmState(fsm, this.memory.state.get(fsmStateKey(principal)) ?? null);
  }

  listTools(principal: Principal): ManifestTool['listing'][] {
    const state = this.stateOf(principal);
    return this.manifest.tools
      .filter(({ states }) => state === undefined || (states?.includes(state) ?? true))
      .map(({ listing }) => listing);
  }

  async run(call: Call, caller: Caller): Promise<CallResult> {
    // Most calls ask for nothing, so the services are made on first use.
    let services: CallServices | undefined;
    let isOver = false;
    const end = (): void => {
      isOver = true;
      services?.end().catch(console.error);
    };
    const open = (): CallServices => {
      services = new CallServices(this.memory, this.openDatabase);
      if (isOver || caller.signal.aborted) end();
      else caller.signal.addEventListener('abort', end, { once: true });
      return services;
    };
    const channel: CallChannel = {
      signal: caller.signal,
      notify(notice) {
        if (!isOver) caller.notify(notice);
      },
      ask(service, request) {
        const target = services ?? open();
        return Reflect.apply(target[service], target, [request]);
      },
    };

    try {
      return await this.connector.handle(call, channel);
    } finally {
      isOver = true;
      if (services) {
        caller.signal.removeEventListener('abort', end);
        await services.end();
      }
    }
  }
}
