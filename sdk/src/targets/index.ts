// What a serverless runtime without Node.js built-ins loads for `@mcpfusion/core`.
import { provideTargets, setOwnHost } from '../server/host.ts';
import { attach } from './attach.ts';
import { createEndpoint } from './http.ts';
import { readEnvironment } from './secrets.ts';
import { createService } from './service.ts';

export * from '../index.ts';

setOwnHost({ secret: readEnvironment });
provideTargets({
  start() {
    throw new Error('startServer() needs Node.js or the platform. Here, export createFetchHandler(options) instead.');
  },
  createFetchHandler: (connector, options) => createEndpoint(createService(connector), options).fetch,
  attach,
});
