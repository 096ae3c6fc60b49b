import { createReadStream, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { Fault } from '../../contracts/fault.ts';
import { collect, type Shell } from '../shell.ts';
import type { Break } from './breaks.ts';
import { findCheckpoints, parseKeys, type Checkpoint } from './checkpoints.ts';
import { verifyExport, type Verified } from './verify.ts';

interface VerifyOptions {
  key: string[];
  checkpoint?: string[];
}

export function defineVerify(command: Command, shell: Shell): void {
  command
    .description('check an export, offline')
    .argument('<file>', 'an export, or - for standard input')
    .requiredOption('--key <file>', 'the public key, or several, as PEM', collect)
    .option('--checkpoint <file>', 'also hold it against the checkpoints that a sink kept', collect)
    .action((file, options) => verify(shell, file, options));
}

function describeBreak({ afterSeq, time, backupTime, tokens, keyId, isChecked, lostThroughSeq }: Break): string {
  return [
    `Break      at seq ${afterSeq + 1}: restored at ${time} from a backup of ${backupTime}, with tokens ${tokens}`,
    'Events between those times may be missing, and their seq numbers are used again.',
    ...(lostThroughSeq ? [`A kept checkpoint shows that the log had reached seq ${lostThroughSeq} before.`] : []),
    ...(isChecked ? [] : [`Its signature was NOT checked: that needs key ${keyId}, from /api/v1/audit/key?all=true.`]),
  ].join('\n           ');
}

function describe({ checkpoint, firstSeq, keptSince, isToEnd, witnessed, breaks }: Verified): string {
  const { tenantId, size, time, keyId, since, until } = checkpoint;
  const count = size - firstSeq + 1;
  const start = keptSince ? `${keptSince}, before which retention has removed them,` : (since ?? "the log's start");
  const end = isToEnd ? 'the time of signing' : until;
  return [
    `Verified ${count} ${count === 1 ? 'record' : 'records'}${count > 0 ? `, seq ${firstSeq} to ${size}` : ''}.`,
    `Tenant     ${tenantId}`,
    `Covers     the events from ${start} until ${end}`,
    `Signed     ${time}, with key ${keyId}`,
    ...witnessed.slice(-1).map((last) => `Witnessed  up to seq ${last.size}, by a checkpoint of ${last.time}`),
    ...breaks.map(describeBreak),
  ].join('\n');
}

async function verify(shell: Shell, file: string, options: VerifyOptions): Promise<void> {
  const read = (path: string): string => new TextDecoder().decode(readFileSync(resolve(shell.cwd, path)));
  function readWitnesses(path: string): Checkpoint[] {
    const found = findCheckpoints(read(path));
    if (found.length === 0) throw new Fault('bad_request', `${path} holds no checkpoint as JSON, in UTF-8.`);
    return found;
  }

  const keys = new Map(options.key.flatMap((path) => [...parseKeys(read(path), path)]));
  const witnesses = options.checkpoint?.flatMap(readWitnesses);
  const chunks = file === '-' ? process.stdin : createReadStream(resolve(shell.cwd, file));
  shell.print(describe(await verifyExport(chunks, { keys, witnesses })));
}
