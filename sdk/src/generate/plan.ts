// What both generators make of a contract, and what `render.ts` turns into files.
import * as z from 'zod';
import type { Credential } from '../server/credentials.ts';
import type { Code } from './source.ts';

const names = z.array(z.string()).default([]);

/** A project's `mcpfusion.generate.json`. */
export const settingsSchema = z.strictObject({
  vector: z.enum(['openapi', 'prisma']),
  /** The contract, from the project's directory. */
  from: z.string(),
  tags: names,
  /** Absent: look for one. `false`: there is none. */
  tenantField: z.union([z.string().min(1), z.literal(false)]).optional(),
  shared: names,
  hide: names,
  reveal: names,
});

export type Settings = z.infer<typeof settingsSchema>;

/** The part of JSON Schema that generated inputs use. */
export interface InputSchema {
  type?: string;
  description?: string;
  format?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: InputSchema[];
  properties?: Record<string, InputSchema>;
  required?: string[];
  additionalProperties?: InputSchema | false;
  items?: InputSchema;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
}

export interface InputPlan {
  name: string;
  required: boolean;
  schema: InputSchema;
}

export type ScalarKind = 'string' | 'number' | 'boolean' | 'date' | 'timestamp' | 'uuid' | 'json';

export type FieldPlan = { name: string; label?: string } & (
  { kind: ScalarKind } | { kind: 'enum'; values: string[] } | { kind: 'object' | 'list'; model: ModelPlan }
);

export interface ModelPlan {
  name: string;
  fields: FieldPlan[];
  hidden: string[];
}

export interface ToolPlan {
  id: string;
  /** The file that holds it, in snake case. */
  group: string;
  verb: 'query' | 'mutation' | 'action';
  idempotent?: boolean;
  description: string;
  inputs: InputPlan[];
  /** Absent where the contract does not say which fields come back. */
  returns?: ModelPlan;
  /** The argument of `.handle()`. */
  handler: Code;
}

/** Something in the contract that has no tool, and why. */
export interface Skipped {
  what: string;
  reason: string;
}

export interface Plan {
  tools: ToolPlan[];
  /** The module that the handlers use. It is the file `<name>.ts`, and exports `name`. */
  backend: { name: string; source: string };
  credentials: Record<string, Credential>;
  /** The field that was found, by which a changed contract must keep isolating tenants. */
  tenantField: string | undefined;
  /** What the generated test is told. */
  cases: { type: string; items: unknown[] };
  skipped: Skipped[];
  notes: string[];
}
