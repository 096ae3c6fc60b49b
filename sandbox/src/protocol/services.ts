// What a guest may ask of its worker, synchronously: strings in, strings out.

export type Service = 'library' | 'atob' | 'btoa' | 'randomBytes' | 'randomUUID';

/** The services whose answer depends on their input alone. A bundle that uses any other at start-up gets no snapshot. */
export const REPEATABLE_SERVICES: readonly Service[] = ['library', 'atob', 'btoa'];

/** Runs a service in the worker and waits for it. `undefined` means that the input was refused. */
export type AskWorker = (service: Service, input: string) => string | undefined;
