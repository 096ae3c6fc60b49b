// What Node.js loads for `@mcpfusion/core`: the framework, and the means for a connector to serve itself.
import { provideTargets, setOwnHost } from '../server/host.ts';
import { attach } from '../targets/attach.ts';
import { createEndpoint } from '../targets/http.ts';
import { createService } from '../targets/service.ts';
import { nodeHost, openDatabase } from './host.ts';
import { start } from './start.ts';

export * from '../index.ts';

setOwnHost(nodeHost);
provideTargets({
  start: (connector, options) => start(createService(connector, openDatabase), options),
  createFetchHandler: (connector, options) => createEndpoint(createService(connector, openDatabase), options).fetch,
  attach: (server, connector, options) => attach(server, connector, { ...options, openDatabase }),
});
