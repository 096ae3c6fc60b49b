import type { Sink } from '@fusegate/prisma';
import { toEntry } from './entries.ts';
import { openChannel, type SinkDeps } from './open.ts';

/** Sends one event that is not in the log, and moves no cursor. Resolves with what went wrong, if anything did. */
export async function sendAside(
  deps: SinkDeps,
  sink: Sink,
  event: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const channel = await openChannel(deps, sink, signal);
  const { failure, refused, dropped } = await channel.send([toEntry(event, sink.format)]);
  const unconfirmed = await channel.confirm?.();
  return (failure ?? unconfirmed)?.message ?? (refused?.[0] ?? dropped)?.reason;
}
