// What tests import as `@mcpfusion/testing`.
import { nodeHost } from '../node/host.ts';
import { interceptFetch } from '../node/test-scope.ts';
import { setOwnHost } from '../server/host.ts';

export {
  createMCPFusionTester,
  MCPFusionTester,
  type CallOverrides,
  type TestCaller,
  type TesterOptions,
  type TestResult,
} from './tester.ts';

setOwnHost(nodeHost);
// At once, since some HTTP clients keep the `fetch` that they find while they load.
interceptFetch();
