#!/usr/bin/env node
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { isSupportedNode, runWithNode, stop } from './node-runtime.mjs';

const main = new URL('../../dist/server/main.mjs', import.meta.url);

if (!existsSync(main)) stop('is not built. Run "npm start" in a clone, or install a git URL without --ignore-scripts.');
if (isSupportedNode) await import(main.href);
else runWithNode('node', [fileURLToPath(main), ...process.argv.slice(2)], { tethered: true });
