import { nameInterfaces } from '../interfaces.ts';

/** The legacy codes of the errors that occur outside a document. */
const CODES = new Map([
  ['InvalidCharacterError', 5],
  ['NotFoundError', 8],
  ['NotSupportedError', 9],
  ['InvalidStateError', 11],
  ['SyntaxError', 12],
  ['InvalidAccessError', 15],
  ['TypeMismatchError', 17],
  ['SecurityError', 18],
  ['NetworkError', 19],
  ['AbortError', 20],
  ['QuotaExceededError', 22],
  ['TimeoutError', 23],
  ['DataCloneError', 25],
]);

export class DOMException extends Error {
  constructor(message = '', options: string | { name?: string; cause?: unknown } = {}) {
    super(message, typeof options === 'string' ? undefined : options);
    const name = typeof options === 'string' ? options : (options.name ?? 'Error');
    Object.defineProperty(this, 'name', { value: name, writable: true, configurable: true });
  }

  get code(): number {
    return CODES.get(this.name) ?? 0;
  }
}

nameInterfaces({ DOMException });
