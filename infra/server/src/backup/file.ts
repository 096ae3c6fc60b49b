// The envelope of a backup, described in docs/backup.md. Backups that exist depend on every byte of it.
// Frames are sealed with AES-256-GCM in the STREAM construction: a frame's nonce holds its place and whether it is the
// last, so without the master key none can be read, changed, moved or dropped, and the file cannot be cut.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import { promisify } from 'node:util';
import { zstdCompress, zstdDecompress } from 'node:zlib';
import { Fault } from '@fusegate/sdk/contracts';
import type { GivenKey } from '../keys/given.ts';

const FORMAT = 1;
const HEADER = /^fusegate-backup (\d+) (?:([0-9a-f]{16}) [0-9a-f]{64}\n)?/;
const MAX_HEADER_BYTES = 128;
const LENGTH_BYTES = 4;
const TAG_BYTES = 16;
const MAX_FRAME_BYTES = 2 ** 27;

type MasterKey = Pick<GivenKey, 'id' | 'bytes' | 'source'>;

export interface FrameWriter {
  write(value: object): Promise<void>;
  end(value: object): Promise<void>;
}

export interface FrameReader {
  /** The last frame. The whole file has been authenticated by the time this is known. */
  last: unknown;
  /** The others. */
  read(): AsyncGenerator;
}

/** The header is the salt, so each file has its own key, and a change to the header fails every frame. */
function fileKeyOf({ bytes }: MasterKey, header: string): Buffer {
  return Buffer.from(hkdfSync('sha256', bytes, header, 'fusegate backup', 32));
}

export function requireKey(id: string, given: MasterKey[]): MasterKey {
  const master = given.find((key) => key.id === id);
  if (master) return master;
  const problem =
    given.length > 0
      ? `Wrong master key: ${given.map((key) => `${key.source} is key ${key.id}`).join(', and ')}`
      : 'There is no master key in FUSEGATE_MASTER_KEY, or as master.key in the data directory';
  throw new Fault('bad_setting', `${problem}. This needs key ${id}.`);
}

function nonceOf(index: number, isLast: boolean): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUIntBE(index, 5, 6);
  nonce.writeUInt8(Number(isLast), 11);
  return nonce;
}

export async function writeFrames(file: FileHandle, master: MasterKey): Promise<FrameWriter> {
  const header = `fusegate-backup ${FORMAT} ${master.id} ${randomBytes(32).toString('hex')}\n`;
  const key = fileKeyOf(master, header);
  await file.writeFile(header);
  let index = 0;

  async function write(value: object, isLast: boolean): Promise<void> {
    const cipher = createCipheriv('aes-256-gcm', key, nonceOf(index++, isLast));
    const packed = await promisify(zstdCompress)(JSON.stringify(value));
    const frame = Buffer.concat([
      Buffer.alloc(LENGTH_BYTES),
      cipher.update(packed),
      cipher.final(),
      cipher.getAuthTag(),
    ]);
    if (frame.length > MAX_FRAME_BYTES) throw new Error('a row is too large for a backup');
    frame.writeUInt32BE(frame.length - LENGTH_BYTES);
    await file.writeFile(frame);
  }
  return { write: (value) => write(value, false), end: (value) => write(value, true) };
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

async function readHeader(file: FileHandle, masterKeys: MasterKey[]): Promise<{ header: string; key: Buffer }> {
  const [header, format, keyId] = HEADER.exec((await readAt(file, 0, MAX_HEADER_BYTES)).toString('latin1')) ?? [];
  if (Number(format) > FORMAT) {
    throw new Fault('bad_request', `The backup has format ${format}, and so needs a newer Fusegate than this one.`);
  }
  if (!header || !keyId) {
    throw new Fault('bad_request', 'This is not a Fusegate backup, or it was compressed, cut or saved as text since.');
  }
  return { header, key: fileKeyOf(requireKey(keyId, masterKeys), header) };
}

async function unpack(packed: Buffer): Promise<unknown> {
  return JSON.parse((await promisify(zstdDecompress)(packed)).toString());
}

/** Nothing is decompressed or parsed before it is authenticated. */
export async function readFrames(file: FileHandle, masterKeys: MasterKey[]): Promise<FrameReader> {
  const { header, key } = await readHeader(file, masterKeys);
  const { size } = await file.stat();

  async function* decrypt(): AsyncGenerator<{ packed: Buffer; isLast: boolean }> {
    for (let [index, position, isLast] = [0, header.length, false]; !isLast; index++) {
      let packed: Buffer;
      try {
        const length = (await readAt(file, position, LENGTH_BYTES)).readUInt32BE();
        const frame = await readAt(file, position + LENGTH_BYTES, Math.min(length, MAX_FRAME_BYTES));
        isLast = position + LENGTH_BYTES + length === size;
        const decipher = createDecipheriv('aes-256-gcm', key, nonceOf(index, isLast), { authTagLength: TAG_BYTES });
        decipher.setAuthTag(frame.subarray(-TAG_BYTES));
        packed = Buffer.concat([decipher.update(frame.subarray(0, -TAG_BYTES)), decipher.final()]);
        position += LENGTH_BYTES + length;
      } catch (cause) {
        if (cause instanceof Error && 'syscall' in cause) throw cause;
        throw new Fault('bad_request', `The backup is cut short or was altered, at byte ${position} or after.`, {
          cause,
        });
      }
      yield { packed, isLast };
    }
  }

  let last: unknown;
  for await (const { packed, isLast } of decrypt()) if (isLast) last = await unpack(packed);
  return {
    last,
    async *read() {
      for await (const { packed, isLast } of decrypt()) if (!isLast) yield unpack(packed);
    },
  };
}
