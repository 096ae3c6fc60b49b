import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { NODE_MODULE_FILES } from '../installation.ts';

const urlOf = (name) => JSON.stringify(pathToFileURL(NODE_MODULE_FILES[name]).href);

function start(more = '') {
  const source = `import { initMCPFusion, startServer } from ${urlOf('@mcpfusion/core')};
    const f = initMCPFusion();
    const registry = f.registry();
    registry.register(f.query('noisy').handle(() => {
      console.log('logged');
      process.stdout.write('half a line');
      return 'done';
    }));
    startServer({ name: 'test', registry });
    ${more}`;
  const child = spawn(process.execPath, ['--input-type=module', '--eval', source], { env: {} });
  onTestFinished(() => void child.kill());
  return child;
}

test('only messages reach standard output, and the server ends with its input', async () => {
  const child = start(`console.log('started');`);
  let stdout = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => (stdout += chunk));
  const stderr = text(child.stderr);
  child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'noisy' } })}\n`);
  await expect.poll(() => stdout, { timeout: 30_000 }).toContain('done');
  child.stdin.end();

  expect(await once(child, 'close')).toEqual([0, null]);
  expect(JSON.parse(stdout).result).toEqual({ content: [{ type: 'text', text: 'done' }] });
  expect(await stderr).toBe('started\nlogged\nhalf a line');
});

test('an entry that a test imports serves nothing', async () => {
  const child = start(`import ${urlOf('@mcpfusion/testing')}; setImmediate(() => console.log('the report'));`);
  expect(await Promise.all([text(child.stdout), once(child, 'close')])).toEqual(['the report\n', [0, null]]);
});
