// What a bundle of the published CLI says about itself. It is the bundle's own claim about its own isolate, and the
// manifest that is made of it is checked by the host like any other.
import type { Manifest, ManifestTool } from '@fusegate/sdk/contracts';

type Listing = ManifestTool['listing'];

export interface Property {
  description?: string;
  enum?: unknown[];
}

/** Always grouped: `inputSchema.required[0]` names the property whose `enum` lists the actions. */
export interface GroupedTool {
  name: string;
  definition: Listing & { inputSchema: { properties?: Record<string, Property>; required?: string[] } };
}

export interface Binding {
  tool: string;
  states: string[];
  event?: string;
}

export interface Registration {
  serverName: string;
  version?: string;
  tools: GroupedTool[];
  prompts?: NonNullable<Manifest['prompts']>[number]['listing'][];
  fsm?: {
    config: { initial: string; states: Record<string, { on?: Record<string, string> }> };
    bindings?: Binding[];
  };
  credentials?: Record<string, Partial<Manifest['credentials'][string]>>;
}

export function toListedName(id: string): string {
  return id.replaceAll('.', '_');
}
