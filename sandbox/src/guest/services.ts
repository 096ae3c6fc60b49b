// The globals that the worker's Node implements.
import { MAX_RANDOM_BYTES, MAX_SERVICE_CHARS, type AskWorker, type Service } from '../protocol/services.ts';
import { fromLatin1, viewBytes } from './bytes.ts';
import { DOMException } from './events/dom-exception.ts';
import { loadLibrary } from './globals.ts';
import { interfaceOf, toText } from './interfaces.ts';

export function createServiceGlobals(askWorker: AskWorker): object {
  function ask(service: Service, input: unknown): string {
    const text = toText(input);
    if (text.length > MAX_SERVICE_CHARS)
      throw new RangeError(`${service} takes at most ${MAX_SERVICE_CHARS} characters.`);
    const output = askWorker(service, text);
    if (output === undefined) throw new DOMException(`The input of ${service} is not valid.`, 'InvalidCharacterError');
    return output;
  }

  function getRandomValues(array: unknown): unknown {
    const bytes = /(?:Int|Uint)\d+(?:Clamped)?Array$/.test(interfaceOf(array)) ? viewBytes(array) : undefined;
    if (!bytes) throw new DOMException('getRandomValues takes a typed array of integers.', 'TypeMismatchError');
    if (bytes.length > MAX_RANDOM_BYTES) {
      throw new DOMException(`getRandomValues fills at most ${MAX_RANDOM_BYTES} bytes.`, 'QuotaExceededError');
    }
    bytes.set(fromLatin1(ask('randomBytes', bytes.length)));
    return array;
  }

  return {
    atob: (text: string) => ask('atob', text),
    btoa: (text: string) => ask('btoa', text),
    crypto: {
      getRandomValues,
      randomUUID: () => ask('randomUUID', ''),
      get subtle() {
        return loadLibrary('subtle').subtle;
      },
    },
  };
}
