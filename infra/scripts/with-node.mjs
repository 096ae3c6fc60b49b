import { runWithNode } from './node-runtime.mjs';

runWithNode(process.argv[2], process.argv.slice(3));
