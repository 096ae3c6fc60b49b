// Keeps snapshots and code caches on this node's disk. V8 trusts their bytes, so each is filed under the tenant whose
// code made it and goes only to that tenant's worker. Nothing but a throwaway worker of this node ever supplies one.
import { createHash, hash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { open, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Log } from '@fusegate/platform';
import type { Limits } from '../limits.ts';
import type { ImageKind } from '../protocol/frames.ts';

export interface Image {
  kind: ImageKind;
  bytes: Uint8Array;
}

export interface Bundle {
  tenantId: string;
  bundleHash: string;
}

interface ImagesOptions {
  folder: string;
  /** From {@link describeRuntime}. */
  runtime: string;
  maxBytes: number;
  log: Log;
}

const KINDS: ImageKind[] = ['snapshot', 'codeCache'];

/** Changes with everything but the bundle that an image depends on. */
export function describeRuntime(sandboxFolder: string, limits: Limits): string {
  const digest = createHash('sha256').update(JSON.stringify([process.versions, process.config, limits]));
  const files = readdirSync(sandboxFolder, { recursive: true, encoding: 'utf8' }).filter((file) =>
    /\.c?js$/.test(file),
  );
  for (const file of files.sort()) digest.update(readFileSync(join(sandboxFolder, file)));
  return digest.digest('hex');
}

/** In one read, where `readFile` would go back and forth to its thread for each 512 kB while a call waits. */
async function readWhole(path: string, size: number): Promise<Uint8Array> {
  await using file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(size + 1));
  if (bytesRead !== size) throw new Error(`${path} has changed in size.`);
  return buffer.subarray(0, size);
}

export class Images {
  readonly #options: ImagesOptions;
  /** Sizes by file name, the least recently used first. */
  readonly #files = new Map<string, number>();
  #totalBytes = 0;

  /** Throws if the folder cannot be made or read. */
  constructor(options: ImagesOptions) {
    const { folder } = (this.#options = options);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const found = readdirSync(folder).flatMap((name) => {
      const stats = statSync(join(folder, name), { throwIfNoEntry: false });
      return stats?.isFile() ? [{ name, stats }] : [];
    });
    found.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs);
    for (const { name, stats } of found) this.#note(name, stats.size);
  }

  kindOf(bundle: Bundle): ImageKind | undefined {
    return KINDS.find((kind) => this.#files.has(this.#nameOf(bundle, kind)));
  }

  async load(bundle: Bundle): Promise<Image | undefined> {
    const kind = this.kindOf(bundle);
    if (!kind) return undefined;
    const name = this.#nameOf(bundle, kind);
    try {
      const bytes = await readWhole(join(this.#options.folder, name), this.#files.get(name) ?? 0);
      if (this.#files.has(name)) this.#note(name, bytes.length);
      return { kind, bytes };
    } catch (error) {
      this.#options.log.warn({ err: error }, 'A snapshot could not be read');
      this.#forget(name);
      return undefined;
    }
  }

  async save(bundle: Bundle, { kind, bytes }: Image): Promise<void> {
    const { folder, maxBytes } = this.#options;
    const name = this.#nameOf(bundle, kind);
    const draft = join(folder, randomUUID());
    try {
      // Flushed before it takes its name, so that a power cut cannot leave half of one.
      await writeFile(draft, bytes, { mode: 0o600, flush: true });
      await rename(draft, join(folder, name));
    } finally {
      await rm(draft, { force: true });
    }
    this.#note(name, bytes.length);
    for (const oldest of this.#files.keys()) {
      if (this.#totalBytes <= maxBytes) break;
      await this.#remove(oldest);
    }
  }

  discardSnapshot(bundle: Bundle): Promise<void> {
    return this.#remove(this.#nameOf(bundle, 'snapshot'));
  }

  #nameOf({ tenantId, bundleHash }: Bundle, kind: ImageKind): string {
    return `${hash('sha256', JSON.stringify([tenantId, bundleHash, this.#options.runtime]))}.${kind}`;
  }

  #note(name: string, bytes: number): void {
    this.#forget(name);
    this.#files.set(name, bytes);
    this.#totalBytes += bytes;
  }

  #forget(name: string): void {
    this.#totalBytes -= this.#files.get(name) ?? 0;
    this.#files.delete(name);
  }

  #remove(name: string): Promise<void> {
    this.#forget(name);
    return rm(join(this.#options.folder, name), { force: true });
  }
}
