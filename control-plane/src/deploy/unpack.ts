import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Fault, MAX_BUNDLE_BYTES, type DeployRequest } from '@fusegate/sdk/contracts';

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
export async function unpackBundle(upload: DeployRequest): Promise<string> {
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
