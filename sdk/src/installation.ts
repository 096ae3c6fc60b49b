import { createRequire } from 'node:module';
import { dirname } from 'node:path';

/** The SDK's own directory. The package finds itself by name, from source, from `dist/` and when vendored alike. */
export const SDK_ROOT: string = dirname(createRequire(import.meta.url).resolve('@fusegate/sdk/package.json'));
