// What the logs routes answer, for the CLI and the dashboard. Every text here may be a connector's: show it as text.
import * as z from 'zod';

/** How long a line or a capture is kept. */
export const LOG_RETENTION_DAYS = 7;

/** One line of a server's log. */
export const logEntrySchema = z.object({
  id: z.int().describe('Rises in the order in which the lines of one server were stored'),
  time: z.string(),
  callId: z.string().optional().describe('Absent where a line belongs to no call, as at start-up'),
  source: z
    .enum(['console', 'error', 'request', 'gateway'])
    .describe('`error` is a throw that nothing caught; `gateway` says why a call was failed or lines were dropped'),
  level: z.enum(['debug', 'info', 'warn', 'error']),
  text: z.string(),
  request: z
    .object({
      method: z.string(),
      host: z.string(),
      outcome: z.string().describe('`ok` when there was an answer, whatever its status'),
      status: z.int().optional(),
      durationMs: z.number(),
    })
    .optional(),
});

/** See {@link logEntrySchema}. */
export type LogEntry = z.infer<typeof logEntrySchema>;

/** A line as a gateway stores it. `bundleHash` names the bundle that the positions in its text lie in. */
export type StoredLogLine = Omit<LogEntry, 'id'> & { bundleHash?: string };

/** Lines of a server's log, newest first. */
export const logPageSchema = z.object({ items: z.array(logEntrySchema), nextCursor: z.string().nullable() });

/** All that is known of one call. */
export const callReportSchema = z.object({
  callId: z.string(),
  event: z
    .object({
      type: z.string(),
      time: z.string(),
      tool: z.string().optional(),
      principal: z.object({ kind: z.string(), id: z.string(), name: z.string().optional() }).optional(),
      deploymentId: z.string().optional(),
      outcome: z.string().optional(),
      durationMs: z.number().optional(),
    })
    .nullable()
    .describe("From the call's last audit event, or null until there is one"),
  logs: z.array(logEntrySchema).describe('Oldest first, with its outbound requests'),
  omitted: z.int().describe('How many earlier lines were left out of a long log'),
  captured: z.boolean().describe('Whether an admin can read its arguments and result'),
});

/** See {@link callReportSchema}. */
export type CallReport = z.infer<typeof callReportSchema>;

/** A call's arguments and result, each as JSON text, which is no longer whole where `truncated` is set. */
export const captureSchema = z.object({ arguments: z.string(), result: z.string(), truncated: z.boolean() });

/** See {@link captureSchema}. */
export type Capture = z.infer<typeof captureSchema>;
