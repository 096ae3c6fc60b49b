import { InMemoryServerEventBus, Server, type ServerCapabilities } from '@modelcontextprotocol/server';
import type { Connector } from '../contracts/connector.ts';
import { Connection, type Identify } from './connection.ts';
import { Runner } from './runner.ts';
import { createSecretFilter } from './secrets.ts';
import { Memory, type OpenDatabase } from './services.ts';

/** What must outlive any one server object. */
export interface Shared {
  memory: Memory;
  bus: InMemoryServerEventBus;
}

/** A connector with all that its connections have in common. */
export interface Service {
  runner: Runner;
  bus: InMemoryServerEventBus;
  capabilities: ServerCapabilities;
  /** From each name that a tool answers to, to its listed one. */
  toolNames: Map<string, string>;
  hideSecrets: ReturnType<typeof createSecretFilter>;
}

export function createShared(): Shared {
  return { memory: new Memory(), bus: new InMemoryServerEventBus(console.error) };
}

export function createService(connector: Connector, openDatabase?: OpenDatabase, shared = createShared()): Service {
  const { manifest } = connector;
  const { tools, prompts = [], resources = [], resourceTemplates = [] } = manifest;
  return {
    runner: new Runner(connector, openDatabase, shared.memory),
    bus: shared.bus,
    capabilities: {
      tools: manifest.fsm ? { listChanged: true } : {},
      logging: {},
      ...(prompts.length > 0 && { prompts: {} }),
      ...(resources.length + resourceTemplates.length > 0 && { resources: { subscribe: true } }),
      ...(prompts.length + resourceTemplates.length > 0 && { completions: {} }),
    },
    toolNames: new Map(
      tools.flatMap(({ id, listing: { name } }) => [
        [id, name],
        [name, name],
      ]),
    ),
    hideSecrets: createSecretFilter(manifest),
  };
}

/** A server of the official SDK that answers from the service. */
export function openServer(service: Service, identify: Identify): { server: Server; connection: Connection } {
  const { name, version, instructions } = service.runner.manifest;
  const server = new Server({ name, version }, { capabilities: service.capabilities, instructions });
  const connection = new Connection(server, service, identify);
  connection.bind();
  return { server, connection };
}
