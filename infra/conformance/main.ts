// Runs the official suite's required server scenarios, of both eras, against a connector deployed through the CLI.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { globSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { load } from 'js-yaml';
import * as z from 'zod';
import { writeProject } from '../e2e/cli.ts';
import { bodyOf } from '../e2e/http.ts';
import { startBackend } from '../e2e/loopback.ts';
import { startStack } from '../e2e/stack.ts';

const SUITE = dirname(createRequire(import.meta.url).resolve('@modelcontextprotocol/conformance/package.json'));
const checksSchema = z.array(z.object({ id: z.string(), status: z.string(), errorMessage: z.string().optional() }));

await using stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
const server = await stack.createServer();
await using redeployer = await startBackend(async () => {
  const { items } = bodyOf(await stack.api('GET', `/servers/${server.id}/deployments`));
  const other = items.find(({ active }: { active: boolean }) => !active);
  return bodyOf(await stack.api('POST', `/servers/${server.id}/rollback`, { deploymentId: other.id }));
});
bodyOf(await stack.api('PUT', `/servers/${server.id}/secrets/REDEPLOY_URL`, { value: redeployer.url }));

await using project = await writeProject({ 'src/server.ts': readFileSync(join(import.meta.dirname, 'connector.ts')) });
await project.run('remote', stack.url, '--server-id', server.id, '--token', server.deployToken);
for (const revision of [1, 2]) {
  await project.write({ 'src/revision.ts': `export const REVISION = ${revision};` });
  const { code, stderr } = await project.run('deploy');
  if (code !== 0) throw new Error(stderr);
}
// The suite cannot set a header.
const { token } = bodyOf(
  await stack.api('POST', `/servers/${server.id}/tokens`, { name: 'suite', kind: 'agent', inUrl: true }),
);

let [passed, failed] = [0, 0];
for (const revision of ['2025-11-25', '2026-07-28']) {
  const output = join(project.path, revision);
  const args = ['server', '--url', `${stack.url}/t/${token}/mcp`, '--requirements', revision, '--output-dir', output];
  await once(spawn(process.execPath, [join(SUITE, 'dist/index.js'), ...args], { stdio: 'ignore' }), 'close');

  const requirements = load(readFileSync(join(SUITE, `requirements/${revision}.yaml`), 'utf8'));
  for (const scenario of z.object({ server: z.array(z.string()) }).parse(requirements).server) {
    const [file] = globSync(join(output, `server-${scenario}-2*/checks.json`));
    const checks = file ? checksSchema.parse(JSON.parse(readFileSync(file, 'utf8'))) : [];
    const problems = checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING');
    const isPassed = problems.length === 0 && checks.some(({ status }) => status === 'SUCCESS');
    if (isPassed) passed++;
    else failed++;
    console.log(`${isPassed ? 'pass' : 'FAIL'} ${revision} ${scenario}`);
    for (const { id, errorMessage } of problems) console.log(`     ${id}: ${errorMessage}`);
  }
}
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
