// A break excuses the witnesses of a lost history, so it must not be something that a database's owner can make.
import { randomBytes, randomUUID } from 'node:crypto';
import { createKeyring, formatEvent } from '@fusegate/platform';
import { openTestDatabase } from '@fusegate/prisma/testing';
import { afterAll, expect, test } from 'vitest';
import { extendChain, GENESIS_HASH } from '../../control-plane/src/audit/chain.ts';
import { INSTALLATION as tenantId } from '../../control-plane/src/audit/change.ts';
import { currentCheckpointKey, signCheckpoint } from '../../control-plane/src/audit/checkpoint.ts';
import { findCheckpoints, parseKeys } from '../../sdk/src/cli/audit/checkpoints.ts';
import { verifyExport } from '../../sdk/src/cli/audit/verify.ts';

const db = await openTestDatabase();
afterAll(() => db.close());
const deps = { db, keyring: createKeyring(randomBytes(32)), now: Date.now };
const key = await currentCheckpointKey(deps);
const stranger = createKeyring(randomBytes(32)).checkpointKey('');

const events = (count) => Array.from({ length: count }, () => formatEvent({ type: 'test', tenantId }));
const chainOf = (lines) => extendChain({ seq: 0, hash: GENESIS_HASH }, lines);
const backedUp = events(2);

function breakAfter(lines, signer = key, log = tenantId) {
  const { seq: afterSeq, hash: afterHash } = chainOf(lines).head;
  const stated = { backupTime: new Date(0), tokens: 'kept', afterSeq, afterHash, keyId: signer.id };
  const covered = formatEvent({ type: 'audit.restored', tenantId: log, ...stated }).slice(0, -1);
  return `${covered},"signature":"${signer.sign(covered)}"}`;
}

async function verify(lines, { witnessed = [...backedUp, ...events(2)], agoMs = 60_000 } = {}) {
  const { records, head } = chainOf(lines);
  const closing = await signCheckpoint(deps, tenantId, { ...head, first: 1, previous: GENESIS_HASH });
  const kept = await signCheckpoint({ ...deps, now: () => Date.now() - agoMs }, tenantId, chainOf(witnessed).head);
  const file = Buffer.from(`${[...records, closing].join('\n')}\n`);
  return verifyExport([file], { keys: parseKeys(key.publicKeyPem, 'key'), witnesses: findCheckpoints(kept) });
}

test('a break excuses a witness of the lost history, whether or not the log has grown past it', async () => {
  for (const count of [0, 3]) {
    const { breaks } = await verify([...backedUp, breakAfter(backedUp), ...events(count)]);
    expect(breaks).toMatchObject([{ afterSeq: 2, isChecked: true, lostThroughSeq: 4 }]);
  }
});

test('it excuses no rewrite of what came before it, or after it', async () => {
  const lines = [...backedUp, breakAfter(backedUp), ...events(3)];
  await expect(verify(lines, { witnessed: events(2) })).rejects.toThrow('rewritten');
  await expect(verify(lines, { agoMs: -60_000 })).rejects.toThrow('rewritten');
});

test('one that is forged or moved fails, and one under an unknown key excuses nothing', async () => {
  const forged = breakAfter(backedUp, { ...stranger, id: key.id });
  for (const line of [forged, breakAfter(events(2)), breakAfter([])]) {
    await expect(verify([...backedUp, line])).rejects.toThrow('claims a restore');
  }
  const unknown = [...backedUp, breakAfter(backedUp, stranger), ...events(3)];
  await expect(verify(unknown)).rejects.toThrow('rewritten');
  expect((await verify(unknown, { witnessed: backedUp })).breaks).toMatchObject([{ isChecked: false }]);
});

test("the break of a log that was still empty does not excuse the wiping of another's", async () => {
  await expect(verify([breakAfter([], key, randomUUID())])).rejects.toThrow('restore of another log');
});
