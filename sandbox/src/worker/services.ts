// What a guest may ask of its worker. Each service takes a string and gives a string, and bounds its own work.
import { createHash, createHmac, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { formatRecord, splitHead, TO_GUEST } from '../protocol/records.ts';
import { MAX_RANDOM_BYTES, MAX_SERVICE_CHARS, type AskWorker, type Service } from '../protocol/services.ts';
import { MAX_OPEN_OPERATIONS } from '../protocol/subtle.ts';
import { runSubtle } from './services-subtle.ts';

type Serve = (input: string) => string | undefined;
type Deliver = (batch: string) => void;

const MAX_DIGEST_HEAD_CHARS = 100;

function digest(input: string): string | undefined {
  const [head, text] = splitHead(input);
  if (head.length > MAX_DIGEST_HEAD_CHARS) return undefined;
  const [algorithm, keyBytes]: [string, number | null] = JSON.parse(head);
  const bytes = Buffer.from(text, 'latin1');
  const hash = keyBytes === null ? createHash(algorithm) : createHmac(algorithm, bytes.subarray(0, keyBytes));
  return hash.update(bytes.subarray(keyBytes ?? 0)).digest('binary');
}

function createSubtle(deliver: Deliver): Serve {
  let openOperations = 0;
  return (input) => {
    if (openOperations >= MAX_OPEN_OPERATIONS) return undefined;
    const [id, request] = splitHead(input);
    openOperations++;
    void runSubtle(request).then((outcome) => {
      openOperations--;
      deliver(formatRecord(TO_GUEST.served, Number(id), outcome));
    });
    return '';
  };
}

/** Reads the guest's code. `createServe` gives one isolate's services, whose late answers go to `deliver`. */
export function loadGuest(folder: string): {
  guestSource: string;
  createServe(this: void, deliver: Deliver): AskWorker;
} {
  const read = (...path: string[]): string => readFileSync(join(folder, ...path), 'utf8');
  const files = readdirSync(join(folder, 'libraries')).filter((file) => file.endsWith('.js'));
  const libraries = new Map(files.map((file) => [basename(file, '.js'), read('libraries', file)]));

  function createServe(deliver: Deliver): AskWorker {
    const services = new Map<Service, Serve>([
      ['library', (name) => libraries.get(name)],
      ['randomBytes', (count) => randomBytes(Math.min(Number(count), MAX_RANDOM_BYTES)).toString('latin1')],
      ['digest', digest],
      ['subtle', createSubtle(deliver)],
    ]);
    return (service, input) => {
      if (typeof input !== 'string' || input.length > MAX_SERVICE_CHARS) return undefined;
      try {
        return services.get(service)?.(input);
      } catch {
        // A thrown error would carry the worker's stack into the isolate.
        return undefined;
      }
    };
  }

  return { guestSource: read('guest.js'), createServe };
}
