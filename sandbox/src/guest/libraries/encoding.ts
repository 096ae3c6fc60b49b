import { TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream } from '@exodus/bytes/encoding-lite.js';
import { nameInterfaces } from '../interfaces.ts';

nameInterfaces({ TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream });

export { TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream };
