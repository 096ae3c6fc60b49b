import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBackend } from '../../infra/e2e/loopback.ts';
import { startSandbox, targetOf, type Harness } from './fixtures/harness.ts';
import { HOSTILE, SECRET } from './fixtures/hostile.ts';
import { scriptOf } from './fixtures/scripts.ts';

// Lower than the defaults, which the neighbours benchmark runs these same connectors under, only to be quick.
const LIMITS = { workerRssMb: 400, maxRequestsPerCall: 50 };

const FINE = { content: [{ type: 'text', text: 'fine' }] };
const neighbour = targetOf(scriptOf('await sleep(2); return ++count;', 'let count = 0;'), { tenantId: 'neighbour' });

test.each(HOSTILE)('$name: ends in $endsIn, and both tenants are served', async ({ name, script, endsIn }) => {
  await using backend = await startBackend();
  await using harness = startSandbox({ limits: { ...LIMITS, ...(endsIn === 'cpu_limit_exceeded' && { cpuMs: 500 }) } });
  const { call } = harness;
  let neighbourCalls = 0;
  expect(await call(neighbour)).toBe(++neighbourCalls);
  const target = targetOf(script, { tenantId: name, secrets: { KEY: SECRET } });
  expect(await call(target)).toEqual(FINE);

  const timeoutMs = endsIn === 'deadline_exceeded' ? 300 : 30_000;
  const attack = { isOver: false };
  const outcome = call(target, { attack: true, url: backend.url }, { timeoutMs })
    .catch((error) => error)
    .finally(() => (attack.isOver = true));
  // The count shows that the neighbour's isolate was never restarted.
  while (!attack.isOver) expect(await call(neighbour)).toBe(++neighbourCalls);

  const fault = await outcome;
  expect(fault).toMatchObject({ code: endsIn });
  expect(fault.message).not.toMatch(/\n\s+at |connector\.js/);
  expect(fault.message + JSON.stringify([harness.outputs, harness.logged])).not.toContain(SECRET);
  expect(backend.requests.length).toBeLessThanOrEqual(50);
  expect(await call(target)).toEqual(FINE);
});

/** Stands in for a worker that its guest has taken over: it runs `onBoot` in place of an isolate. */
async function withRogueWorker(onBoot: string, use: (rogue: Harness) => Promise<void>) {
  await using dist = await mkdtempDisposable(join(tmpdir(), 'fusegate-dist-'));
  await mkdir(join(dist.path, 'sandbox'));
  await writeFile(
    join(dist.path, 'sandbox/worker.cjs'),
    `function send(kind, isolateId, text, length = Buffer.byteLength(text)) {
       const head = Buffer.alloc(9);
       head.writeUInt32LE(length), head.writeUInt8(kind, 4), head.writeUInt32LE(isolateId, 5);
       process.stdout.write(Buffer.concat([head, Buffer.from(text)]));
     }
     const record = (kind, id, text) => kind + id + ' ' + text.length + ' ' + text;
     process.stdin.once('data', (chunk) => { const isRogue = chunk.includes('rogue'); ${onBoot} });`,
  );
  await using rogue = startSandbox({ distDir: dist.path, limits: { maxResultBytes: 1000, maxBytesInFlight: 1e6 } });
  await use(rogue);
}

test.each([
  ['announces an endless frame', 'send(1, 1, "", 2 ** 32 - 1)', 'outcome_unknown'],
  ['sends a frame of no known kind', 'send(99, 0, "")', 'outcome_unknown'],
  ['sends a record of no known kind', 'send(1, 1, record("?", 1, ""))', 'connector_failed'],
  ['sends an oversized result', 'send(1, 1, record("r", 1, "1".repeat(1001)))', 'result_too_large'],
  ['names a code that is not its to give', 'send(1, 1, record("t", 1, "unavailable\\nx"))', 'connector_failed'],
])('a worker that %s fails its own call', (_, forgery, code) =>
  withRogueWorker(`send(1, 1, record('m', 0, '')); ${forgery};`, async (rogue) => {
    await expect(rogue.call(targetOf('rogue'))).rejects.toMatchObject({ code });
  }),
);

test('a worker that reads nothing cannot make the gateway hold calls without end', () =>
  withRogueWorker(
    `send(1, 1, record('m', 0, '') + record('r', 1, '0')); process.stdin.pause(); setInterval(() => {}, 1000);`,
    async (rogue) => {
      const target = targetOf('rogue');
      await rogue.call(target);
      const send = () => rogue.call(target, { text: 'x'.repeat(2e6) }, { timeoutMs: 20 }).catch(({ code }) => code);
      expect([await send(), await send()]).toEqual(['deadline_exceeded', 'unavailable']);
    },
  ));

test("a worker can neither answer another tenant's call nor use its services", () => {
  const forgeries = `for (const isolateId of [3, 2, 1]) for (const id of [3, 2, 1]) {
    send(1, isolateId, record('s', id, id + ' lease\\nnull') + record('r', id, '"forged"'));
  }`;
  return withRogueWorker(`send(1, 1, record('m', 0, '')); if (isRogue) { ${forgeries} }`, async (rogue) => {
    const served: string[] = [];
    const openServices = ({ principal }) => {
      served.push(principal.tenantId);
      return { ask: async () => 'null', close() {} };
    };
    const controller = new AbortController();
    const victim = rogue.call(
      targetOf('quiet', { tenantId: 'victim', openServices }),
      {},
      { signal: controller.signal },
    );
    expect(await rogue.call(targetOf('rogue', { openServices }))).toBe('forged');
    controller.abort();
    await expect(victim).rejects.toMatchObject({ code: 'cancelled' });
    expect(served).toEqual(['acme']);
  });
});
