import { randomBytes, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { AskWorker, Service } from '../protocol/guest.ts';

/** Reads the guest's code, and gives the services that a guest may ask of its worker: strings in, strings out. */
export function loadGuest(folder: string): {
  guestSource: string;
  createServe(this: void, deliver: (batch: string) => void): AskWorker;
} {
  const read = (...path: string[]): string => readFileSync(join(folder, ...path), 'utf8');
  const files = readdirSync(join(folder, 'libraries')).filter((file) => file.endsWith('.js'));
  const libraries = new Map(files.map((file) => [basename(file, '.js'), read('libraries', file)]));
  const services = new Map<Service, (input: string) => string | undefined>([
    ['library', (name) => libraries.get(name)],
    ['atob', atob],
    ['btoa', btoa],
    ['randomBytes', (count) => randomBytes(Math.min(Number(count), 65_536)).toString('latin1')],
    ['randomUUID', () => randomUUID()],
  ]);
  return {
    guestSource: read('guest.js'),
    createServe: () => (service, input) => {
      try {
        return services.get(service)?.(input);
      } catch {
        // A thrown error would carry the worker's stack into the isolate.
        return undefined;
      }
    },
  };
}
