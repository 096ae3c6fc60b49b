// A response from a host that is given a sealed secret. None of it is passed on, or followed, before it is examined.
import { Readable } from 'node:stream';
import { Fault } from '@fusegate/sdk/contracts';
import { canDecode, discard, readBody, type Reading } from './body.ts';
import { withoutEchoes, refuseTraces, type Exchange } from './echoes.ts';

export interface Head {
  statusText: string;
  headers: [string, string][];
}

const GZIP_MAGIC = '\x1f\x8b\x08';

async function readAsText(source: Readable, reading: Reading): Promise<string> {
  return Buffer.concat(await Array.fromAsync(readBody(source, reading))).toString('latin1');
}

export async function cleanHead({ statusText, headers }: Head, exchange: Exchange): Promise<Head> {
  // Nothing in a head can hold a line break, so all of it is examined as one text.
  const lines = (await withoutEchoes([statusText, ...headers.flat()].join('\n'), exchange)).split('\n');
  return {
    statusText: lines[0] ?? '',
    headers: headers.map((_, index) => [lines[2 * index + 1] ?? '', lines[2 * index + 2] ?? '']),
  };
}

export async function* readCleanBody(source: Readable, reading: Reading, exchange: Exchange): AsyncGenerator<Buffer> {
  if (!canDecode(reading.encoding)) {
    discard(source);
    throw new Fault('egress_denied', `The response from ${reading.host} was withheld: its encoding is not known.`);
  }
  const text = await readAsText(source, reading);
  if (text.startsWith(GZIP_MAGIC)) {
    const file = Readable.from(Buffer.from(text, 'latin1'));
    await refuseTraces(await readAsText(file, { ...reading, encoding: 'gzip' }), exchange);
  }
  yield Buffer.from(await withoutEchoes(text, exchange), 'latin1');
}
