// What Node.js loads for `@mcpfusion/core`: the framework, and the means for a connector to serve itself.
import { setOwnHost } from '../server/host.ts';
import { nodeHost } from './host.ts';

export * from '../index.ts';

setOwnHost(nodeHost);
