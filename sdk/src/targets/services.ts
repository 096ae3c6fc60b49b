// What the platform does for a call, done in one process's memory.
import type { HostServices } from '../contracts/connector.ts';
import { Fault } from '../contracts/fault.ts';
import { Leases } from './leases.ts';
import { SlidingWindows } from './windows.ts';

/** One call's statements. `end` rolls back what is still open, and gives the connections back. */
interface CallDatabase {
  query: HostServices['query'];
  end(): Promise<void>;
}

export type OpenDatabase = () => CallDatabase;

/** What all calls of one connector share. */
export class Memory {
  readonly leases = new Leases();
  readonly windows = new SlidingWindows();
  readonly state = new Map<string, string>();
}

/** The services of one call. Once the call has ended, all of them refuse. */
export class CallServices implements HostServices {
  private readonly memory: Memory;
  private readonly openDatabase: OpenDatabase | undefined;
  private readonly held = new Map<string, Promise<void>>();
  private readonly loaded = new Set<string>();
  private database: CallDatabase | undefined;
  private isOver = false;
  private release: (() => void) | undefined;
  private readonly over = new Promise<void>((resolve) => (this.release = resolve));

  constructor(memory: Memory, openDatabase: OpenDatabase | undefined) {
    this.memory = memory;
    this.openDatabase = openDatabase;
  }

  async lease({ name }: { name: string }): Promise<null> {
    await this.hold(`lease:${name}`);
    return null;
  }

  async loadState({ key }: { key: string }): Promise<string | null> {
    await this.hold(`state:${key}`);
    this.loaded.add(key);
    return this.memory.state.get(key) ?? null;
  }

  async saveState({ key, json }: { key: string; json: string }): Promise<null> {
    this.requireRunning();
    if (!this.loaded.has(key)) throw new Fault('conflict', 'A call must load a state before it saves it.');
    this.memory.state.set(key, json);
    return null;
  }

  async admit(request: Parameters<HostServices['admit']>[0]): ReturnType<HostServices['admit']> {
    this.requireRunning();
    return this.memory.windows.admit(request, Date.now());
  }

  async query(request: Parameters<HostServices['query']>[0]): ReturnType<HostServices['query']> {
    this.requireRunning();
    if (!this.openDatabase) throw new Fault('database_failed', 'Database queries need Node.js or the platform.');
    this.database ??= this.openDatabase();
    return await this.database.query(request);
  }

  async end(): Promise<void> {
    if (this.isOver) return;
    this.isOver = true;
    try {
      await this.database?.end();
    } finally {
      this.release?.();
    }
  }

  private async hold(name: string): Promise<void> {
    this.requireRunning();
    const lease = this.held.get(name) ?? this.memory.leases.take(name, this.over);
    this.held.set(name, lease);
    await lease;
    this.requireRunning();
  }

  private requireRunning(): void {
    if (this.isOver) throw new Fault('cancelled', 'The call has ended.');
  }
}
