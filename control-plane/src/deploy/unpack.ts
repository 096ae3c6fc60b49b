import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import {
  Fault,
  MAX_BUNDLE_BYTES,
  MAX_SOURCE_MAP_BYTES,
  sourceMapSchema,
  type DeployRequest,
} from '@fusegate/sdk/contracts';
import type { Bundle } from './deploy.ts';

const MAX_IGNORED_SOURCES = 20_000;

function rejected(problem: string): Fault {
  return new Fault('bundle_rejected', `The upload is damaged: ${problem}. Deploy again.`);
}

function tooLarge(): Fault {
  return new Fault(
    'too_large',
    `The bundle is over the limit of ${MAX_BUNDLE_BYTES} bytes. Remove or replace its largest dependencies.`,
  );
}

/** The script of an upload, once its size and hash are shown to be the stated ones. */
async function unpackScript(upload: DeployRequest): Promise<string> {
  if (upload.raw_size > MAX_BUNDLE_BYTES) throw tooLarge();
  const packed = Buffer.from(upload.bundle, 'base64');
  const bytes = await promisify(gunzip)(packed, { maxOutputLength: MAX_BUNDLE_BYTES }).catch((error: unknown) => {
    throw error instanceof RangeError ? tooLarge() : rejected('"bundle" is not gzip data');
  });
  if (bytes.length !== upload.raw_size)
    throw rejected(`"raw_size" is ${upload.raw_size}, but the script has ${bytes.length} bytes`);
  if (hash('sha256', bytes) !== upload.hash) throw rejected('"hash" is not the SHA-256 of the script');
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw rejected('the script is not UTF-8');
  }
}

/** `parse` would describe each of millions of bad items. `validate` stops at one of a wrong type, but not at a wrong number. */
function isSourceMap(map: unknown): boolean {
  const ignored: unknown = Reflect.get(Object(map), 'ignoreList');
  return !(Array.isArray(ignored) && ignored.length > MAX_IGNORED_SOURCES) && sourceMapSchema.validate(map);
}

async function checkSourceMap(base64: string): Promise<Uint8Array<ArrayBuffer>> {
  const packed = Buffer.from(base64, 'base64');
  const isGood = await promisify(gunzip)(packed, { maxOutputLength: MAX_SOURCE_MAP_BYTES })
    .then((bytes) => isSourceMap(JSON.parse(bytes.toString())))
    .catch(() => false);
  if (isGood) return packed;
  throw rejected(`"source_map" is not the gzip of a source map of at most ${MAX_SOURCE_MAP_BYTES} bytes`);
}

export async function unpackUpload(upload: DeployRequest): Promise<Bundle> {
  return {
    script: await unpackScript(upload),
    hash: upload.hash,
    commit: upload.commit,
    sourceMap: upload.source_map ? await checkSourceMap(upload.source_map) : undefined,
    claims: { tools: upload.tools, manifest: upload.manifest },
  };
}
