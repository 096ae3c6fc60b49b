import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startStack, TEST_STORES, type Stack } from '../stack.ts';
import { CERTIFICATES, type Json } from './stand-in.ts';

/** A stack that may reach the stand-ins, and trusts them. */
export async function startStackForSinks(stores = TEST_STORES): Promise<Stack> {
  const folder = mkdtempDisposableSync(join(tmpdir(), 'fusegate-sinks-'));
  const caFile = join(folder.path, 'ca.pem');
  writeFileSync(caFile, CERTIFICATES.ca);
  const stack = await startStack({
    stores,
    env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32', FUSEGATE_EGRESS_CA_FILE: caFile },
  });
  const close = stack.close.bind(stack);
  return Object.assign(stack, { close: () => close().finally(() => folder.remove()) });
}

/** Each event once, in the order in which it first came. */
export function eventsIn(taken: Json[]): Json[] {
  return [...new Map(taken.filter(({ seq }) => seq).map((event) => [event.id, event])).values()];
}
