import * as z from 'zod';

export const nodeHealthSchema = z.object({
  id: z.uuid().describe('New with each start'),
  host: z.string(),
  roles: z.array(z.string()),
  walls: z.array(z.string()).describe('Around connectors, from the inside out; `bubblewrap` is the jail'),
  startedAt: z.string(),
  seenAt: z.string(),
  memoryBytes: z.number().describe("The resident size of the node's own process"),
  sandbox: z.object({
    workers: z.int().describe('Processes, with the spare ones'),
    isolates: z.int(),
    memoryBytes: z.number(),
    wakes: z.object({ snapshot: z.int(), codeCache: z.int(), source: z.int() }).describe('Since the node started'),
    crashes: z.int().describe('Since the node started'),
  }),
});

/** A part whose store does not answer is null. */
export const healthSchema = z.object({
  stores: z.record(z.string(), z.boolean()).describe('Whether `database`, and `redis` in production mode, answer'),
  nodes: z.array(nodeHealthSchema).describe('The node that answers, then the others that were heard from lately'),
  backlog: z
    .object({ events: z.number(), largestTenantEvents: z.number() })
    .nullable()
    .describe('Audit events that wait to be sealed'),
  sinks: z
    .array(
      z.object({
        id: z.uuid(),
        tenantId: z.string(),
        name: z.string(),
        kind: z.string(),
        lagEvents: z.number(),
        lagMs: z.number(),
        isFailing: z.boolean(),
      }),
    )
    .nullable()
    .describe('Those that are not paused'),
});

export type NodeHealth = z.infer<typeof nodeHealthSchema>;
export type Health = z.infer<typeof healthSchema>;
