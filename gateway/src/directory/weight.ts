// Roughly what a server takes of the heap. Its tenant chooses that, by a manifest of up to 8 MiB.
import type { Manifest } from '@fusegate/sdk/contracts';
import { countValues } from '../json.ts';
import type { Server } from './servers.ts';

const SERVER_BYTES = 6000;
const OFFER_BYTES = 300;
const VALUE_BYTES = 48;

const bytesByManifest = new WeakMap<Manifest, number>();

function weighManifest(manifest: Manifest): number {
  const bytes = bytesByManifest.get(manifest) ?? JSON.stringify(manifest).length + VALUE_BYTES * countValues(manifest);
  bytesByManifest.set(manifest, bytes);
  return bytes;
}

export function weighServer({ release, catalog, policyJson }: Server): number {
  const offers = Object.values(catalog.lists).flat();
  const listBytes = offers.reduce((sum, { json }) => sum + OFFER_BYTES + json.length, 0);
  return SERVER_BYTES + policyJson.length + listBytes + (release ? weighManifest(release.manifest) : 0);
}
