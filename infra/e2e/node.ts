import { spawn } from 'node:child_process';
import { join } from 'node:path';

const MAIN = join(import.meta.dirname, '../../dist/server/main.mjs');
const MAX_OUTPUT_CHARS = 1_000_000;

/** One `fusegate` process. */
export interface FusegateNode {
  url: string;
  pid: number;
  /** What it has printed and logged. */
  output(): string;
  /** Resolves with the exit code, once it is gone. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

/** Runs the built `fusegate start` with these settings. Rejects with its output if it exits instead. */
export function startNode(env: Record<string, string>, nodeFlags: string[] = []): Promise<FusegateNode> {
  // The channel makes it exit when this process dies.
  const child = spawn(process.execPath, [...nodeFlags, MAIN, 'start'], {
    // No load balancer has to notice that it is leaving.
    env: { PATH: process.env.PATH, FUSEGATE_DRAIN_DELAY_MS: '0', ...env },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const closed = new Promise<number | null>((resolve) => child.once('close', resolve));
  let output = '';
  const node = {
    pid: Number(child.pid),
    output: () => output,
    stop: (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), closed),
  };
  return new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text: string) => {
        output = output.slice(-MAX_OUTPUT_CHARS) + text;
        if (text.includes('Fusegate is ready')) resolve({ ...node, url: `http://127.0.0.1:${env.FUSEGATE_PORT}` });
      });
    }
    void closed.then((code) => reject(new Error(output, { cause: code })));
  });
}
