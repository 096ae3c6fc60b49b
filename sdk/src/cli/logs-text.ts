// Puts log lines and calls into words. A connector wrote much of this, so it must not pass for another line or reorder
// one: its further lines are indented, and marks that change the direction of text are shown as escapes.
import type { CallReport, LogEntry } from '../contracts/logs.ts';
import { toEscapes } from '../contracts/reveal.ts';

const UNSAFE = /[\p{Bidi_Control}\u2028\u2029]|[^\P{Cc}\n\t]/gu;

function escapeUnsafe(text: string): string {
  return text.replace(UNSAFE, toEscapes);
}

/** One line that parses back to the very same value. */
export function toJsonLine(value: unknown): string {
  return escapeUnsafe(JSON.stringify(value));
}

function indented(text: string): string {
  return escapeUnsafe(text.trimEnd().split(/\r?\n/).join('\n    '));
}

export function describeEntry({ time, level, callId, source, text }: LogEntry): string {
  const columns = [time, level.padEnd(5), ...(callId ? [callId] : []), `${source}: ${text}`];
  return indented(columns.join('  '));
}

export function describeCall({ callId, event, logs, omitted, captured }: CallReport): string {
  const outcome = event?.outcome ? `${event.outcome} in ${event.durationMs} ms` : 'not recorded yet';
  const facts = [
    ['Call', callId],
    ['Time', event?.time],
    ['Tool', event?.tool],
    ['Caller', event?.principal && `${event.principal.name ?? event.principal.id} (${event.principal.kind})`],
    ['Deployment', event?.deploymentId],
    ['Outcome', outcome],
    ['Capture', captured ? 'an admin can read its arguments and result' : undefined],
  ] as const;
  return [
    ...facts.flatMap(([name, value]) => (value ? [name.padEnd(12) + indented(value)] : [])),
    '',
    ...(omitted > 0 ? [`Earlier lines left out: ${omitted}`] : []),
    ...(logs.length > 0 ? logs.map((entry) => describeEntry({ ...entry, callId: undefined })) : ['It logged nothing.']),
  ].join('\n');
}
