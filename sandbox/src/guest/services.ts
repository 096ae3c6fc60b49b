import type { AskWorker, Service } from '../protocol/guest.ts';
import { fromLatin1, viewBytes } from './body.ts';
import { DOMException } from './dom-exception.ts';

const MAX_INPUT_CHARS = 32 * 1024 * 1024;
/** The Web Cryptography API's own cap. */
const MAX_RANDOM_BYTES = 65_536;

/** The globals that the worker's Node implements. */
export function createServiceGlobals(askWorker: AskWorker): object {
  // A template always gives a primitive string, whatever the connector has done to `String`.
  function ask(service: Service, input: string | number): string {
    const text = `${input}`;
    if (text.length > MAX_INPUT_CHARS) throw new RangeError(`${service} takes at most ${MAX_INPUT_CHARS} characters.`);
    const output = askWorker(service, text);
    if (output === undefined) throw new DOMException(`The input of ${service} is not valid.`, 'InvalidCharacterError');
    return output;
  }

  function getRandomValues<View extends ArrayBufferView>(view: View): View {
    if (!ArrayBuffer.isView(view)) throw new TypeError('getRandomValues takes a typed array.');
    if (view.byteLength > MAX_RANDOM_BYTES) {
      throw new DOMException(`getRandomValues fills at most ${MAX_RANDOM_BYTES} bytes.`, 'QuotaExceededError');
    }
    viewBytes(view).set(fromLatin1(ask('randomBytes', view.byteLength)));
    return view;
  }

  return {
    atob: (text: string) => ask('atob', text),
    btoa: (text: string) => ask('btoa', text),
    crypto: { getRandomValues, randomUUID: () => ask('randomUUID', '') },
  };
}
