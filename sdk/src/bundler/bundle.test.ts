import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bundleConnector } from './bundle.ts';
import { inspectBundle } from './inspect.ts';
import { usesFetch } from './uses-fetch.ts';

const START = `import { initMCPFusion, startServer } from '@mcpfusion/core';
const start = (name = 'test') => startServer({ name, registry: initMCPFusion().registry() });\n`;

async function bundle(source, files = {}) {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'fusegate-bundle-'));
  for (const [file, data] of Object.entries({ 'server.ts': source, ...files })) {
    await mkdir(dirname(join(folder.path, file)), { recursive: true });
    await writeFile(join(folder.path, file), data);
  }
  return await bundleConnector({ entry: join(folder.path, 'server.ts') });
}

const boot = async (source, options) => inspectBundle(await bundle(START + source), options);

describe('what cannot run on the platform fails the build by name', () => {
  test.each([
    ["import './fast.node';", { 'fast.node': '\0' }, /server\.ts:1:8: "fast\.node" is a native addon/],
    [
      "import 'sqlite';",
      { 'node_modules/sqlite/index.js': "require('bindings')('sqlite')" },
      /"sqlite" is a native addon/,
    ],
    [
      "import '@img/fast';",
      {
        'node_modules/@img/fast/index.js': "try { require('./x.node') } catch {}",
        'node_modules/@img/fast/x.node': '\0',
      },
      /"@img\/fast" is a native addon/,
    ],
    [
      "import { autoDiscover } from '@mcpfusion/core'; autoDiscover();",
      {},
      /server\.ts:1:10: "autoDiscover" looks for files/,
    ],
    ["import * as sdk from '@mcpfusion/core'; sdk.autoDiscover();", {}, /"autoDiscover" looks for files/],
    [
      "import fs from 'node:fs'; fs.readdirSync('tools');",
      {},
      /server\.ts:1:16: "node:fs" is used for readdirSync\(\)/,
    ],
    ["import glob from 'fast-glob'; glob('*');", {}, /"fast-glob" looks for files/],
    ["import fs from 'fs'; fs.x(;", {}, /server\.ts:1:27: Unexpected ";"/],
  ])('%s', (source, files, message) => expect(bundle(source, files)).rejects.toThrow(message));

  test('but not a lookalike', async () => {
    const files = {
      'util.node.ts': '',
      'node_modules/lib/index.js': "exports.list = () => require('fs').readdirSync('.')",
    };
    const source =
      "import './util.node'; import { list } from 'lib'; import fs from 'fs'; /* readdir() */ globalThis.x = [list, fs];";
    expect((await bundle(source, files)).warnings).toEqual([
      expect.stringMatching(/^server\.ts:1:\d+: "fs" is part of Node\.js/),
    ]);
  });
});

test('a Node.js built-in or an MCP transport loads, and says what it is when used', async () => {
  const imports = `import { EventEmitter } from 'events'; import * as net from 'node:net';
    import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
    class Mine extends EventEmitter {}`;
  expect((await boot(`${imports} start();`)).name).toBe('test');
  await expect(boot(`${imports} new Mine();`)).rejects.toThrow(
    'node:events.EventEmitter is not available in a connector',
  );
  await expect(boot(`${imports} net.isIP('');`)).rejects.toThrow('node:net.isIP is not available');
  await expect(boot(`${imports} new StdioServerTransport();`)).rejects.toThrow('the platform supplies the transport');
});

test('a source gives the same bundle with a BOM and CRLF, and is refused in another encoding', async () => {
  const source = `${START}start(\`caf\u00e9\nbar\`);`;
  expect((await bundle(`\uFEFF${source.replaceAll('\n', '\r\n')}`)).hash).toBe((await bundle(source)).hash);
  for (const bytes of [Buffer.from(source, 'latin1'), Buffer.from(`\uFEFF${source}`, 'utf16le')]) {
    await expect(bundle(bytes)).rejects.toThrow('server.ts is not UTF-8');
  }
});

test('a minimal connector is at most 150 kB, and does not count as using the network', async () => {
  const { sizeBytes, script } = await bundle(`${START}start('fetch the fetch(x)');`);
  expect(sizeBytes).toBeLessThanOrEqual(150_000);
  expect(await usesFetch(script)).toBe(false);
  for (const code of ['fetch(x)', 'const f = globalThis.fetch', 'self["fetch"](x)'])
    expect(await usesFetch(code)).toBe(true);
});

describe('booting a bundle here', () => {
  test('it waits for a late start, with web globals and without the environment', async () => {
    const name = "[typeof process.env.PATH, typeof require, new URL('a:b').protocol].join()";
    expect((await boot(`setInterval(() => {}, 1000); setTimeout(() => start(${name}), 1);`)).name).toMatch(
      /^undefined,\w+,a:$/,
    );
  });

  test.each([
    ['console.log("hello", { a: 1 });', /never called startServer\(\).*\nIts console output:\nhello \{ a: 1 \}/],
    ['throw new Error("broken");', /failed to start: Error: broken\n {4}at server\.ts:3:7$/],
    ['Promise.reject("later");', /failed to start: later/],
    ['fetch("/config").then(start);', /network is not available/],
    ['process.exit(1);', /process\.exit is not available/],
    ['start("");', /manifest is not valid|name/],
    ['for (const held = []; ; ) held.push(new Array(1e6).fill(0));', /out of memory/],
  ])('%s', (source, message) => expect(boot(source)).rejects.toThrow(message));

  test('a connector that spins is stopped at the deadline', async () => {
    await expect(boot('for (;;);', { deadlineMs: 300 })).rejects.toThrow('within 0.3 s');
  });
});
