#!/usr/bin/env node
import { fileURLToPath } from 'node:url';
import { isSupportedNode, runWithNode } from './node-runtime.mjs';

const main = new URL('../../dist/server/main.mjs', import.meta.url);

if (isSupportedNode) await import(main.href);
else runWithNode('node', [fileURLToPath(main), ...process.argv.slice(2)], { tethered: true });
