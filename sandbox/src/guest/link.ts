// The guest's only tie to its worker. While a snapshot is made there is no worker, and whatever the bundle asks for that
// would differ between two wakes is noted as an obstacle: a note holds even when the bundle catches the error.
import type { GuestConfig } from '../protocol/guest.ts';
import { REPEATABLE_SERVICES, type AskWorker } from '../protocol/services.ts';

interface Worker {
  config: GuestConfig;
  ask: AskWorker;
  wake(this: void): void;
}

export interface Link {
  attach(worker: Worker): void;
  beginDetached(ask: AskWorker): void;
  /** Gives the first obstacle, or `''`. */
  endDetached(): string;
  /** Notes that the bundle does what no snapshot can hold. */
  needWorker(what: string): void;
  askWorker: AskWorker;
  wakeWorker(this: void): void;
  secrets(this: void): Record<string, string>;
  reportsManifest(): boolean;
}

export function createLink(): Link {
  let worker: Worker | undefined;
  let askDetached: AskWorker | undefined;
  let obstacle = '';

  function needWorker(what: string): void {
    if (!worker) obstacle ||= `its start-up ${what}`;
  }

  return {
    attach: (given) => void (worker = given),
    beginDetached: (ask) => void (askDetached = ask),
    endDetached() {
      askDetached = undefined;
      return obstacle;
    },
    needWorker,
    askWorker(service, input) {
      if (worker) return worker.ask(service, input);
      if (REPEATABLE_SERVICES.includes(service)) return askDetached?.(service, input);
      needWorker(`uses ${service}`);
      return undefined;
    },
    wakeWorker: () => worker?.wake(),
    secrets() {
      needWorker('reads a secret');
      return { ...worker?.config.secrets };
    },
    reportsManifest: () => worker?.config.reportsManifest === true,
  };
}
