// Each case runs twice, in Node and in a deployed connector, and both must give the same.
import { generateKeyPairSync } from 'node:crypto';
import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CASES, FETCH_CASES } from './fixtures/runtime-cases.ts';
import { startBackend } from './loopback.ts';
import { startStack } from './stack.ts';

/** Runs a case, and gives its value as JSON can carry it. `attempt` turns a throw into the error's name. */
async function evaluate(run, input) {
  const attempt = (action) => {
    const name = (error) => `threw ${error.name}`;
    try {
      const value = action();
      return value instanceof Promise ? value.catch(name) : value;
    } catch (error) {
      return name(error);
    }
  };
  return JSON.stringify([await run({ attempt, input })], (_key, value) => {
    if (value instanceof ArrayBuffer) return { buffer: [...new Uint8Array(value)] };
    if (ArrayBuffer.isView(value)) return { [value.constructor.name]: [...value].map(String) };
    return value === undefined ? 'undefined' : value;
  });
}

const script = `__fusegate.register({
  manifest: { name: 'runtime', version: '1', credentials: {},
    tools: [{ id: 'run', listing: { name: 'run', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } } }] },
  handle: async ({ params: { arguments: { source, input } } }) =>
    ({ content: [{ type: 'text', text: await (${String(evaluate)})((0, eval)(source), input) }] }),
});`;

let stack, server, backend;

function answer({ method, url, headers, body }, response) {
  const { pathname, searchParams } = new URL(url, 'http://backend');
  if (pathname === '/never') return new Promise(() => {});
  if (pathname === '/redirect') return response.writeHead(302, { location: '/echo' }).end();
  if (pathname === '/status') return response.writeHead(Number(searchParams.get('code'))).end();
  if (pathname === '/bytes') return response.writeHead(200).end(Buffer.from(searchParams.get('hex'), 'hex'));
  if (pathname === '/cookies') return response.writeHead(200, ['set-cookie', 'a=1, b', 'set-cookie', 'c=2']).end();
  if (pathname === '/named') {
    return response
      .writeHead(200, { 'x-name': Buffer.from('€.pdf').toString('latin1'), 'x-custom': headers['x-custom'] })
      .end();
  }
  const type = headers['content-type'];
  if (pathname !== '/form') return { method, url, type, custom: headers['x-custom'], body };
  return new Response(body, { headers: { 'content-type': type } })
    .formData()
    .then((form) => Promise.all([...form].map(async ([name, v]) => [name, v.name, v.type, (await v.text?.()) ?? v])));
}

beforeAll(async () => {
  backend = await startBackend(answer);
  stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  server = await stack.deploy({ script });
});
afterAll(async () => {
  await stack.close();
  await backend[Symbol.asyncDispose]();
});

async function inConnector(run, input) {
  const { content, isError } = await server.call('run', { source: String(run), input });
  if (isError) throw new Error(content[0].text);
  return JSON.parse(content[0].text)[0];
}
const inNode = async (run, input) => JSON.parse(await evaluate(run, input))[0];

describe('as in Node', () => {
  test.each(Object.entries(CASES))('%s', async (_name, run) => {
    expect(await inConnector(run)).toEqual(await inNode(run));
  });

  test.each(Object.entries(FETCH_CASES))('fetch %s', async (_name, run) => {
    expect(await inConnector(run, backend.url)).toEqual(await inNode(run, backend.url));
  });

  test('any edits of Headers', async () => {
    const name = fc.constantFrom('a', 'A', 'b-c', 'b_c', 'Set-Cookie', 'cookie', '__proto__', 'a b', '', 'é');
    const value = fc.string({ unit: fc.constantFrom('x', ' ', '\t', '\n', ',', '\0', 'é', '€'), maxLength: 4 });
    const edit = fc.tuple(fc.constantFrom('append', 'set', 'delete', 'get', 'has'), name, value);
    const input = await fc.sample(fc.array(edit), { seed: 1, numRuns: 300 });
    const run = ({ attempt, input: runs }) =>
      runs.map((edits) => {
        const headers = new Headers();
        return [edits.map(([method, ...args]) => attempt(() => headers[method](...args))), [...headers]];
      });
    expect(await inConnector(run, input)).toEqual(await inNode(run, input));
  });

  test('any text as base64', async () => {
    const unit = fc.constantFrom('A', 'R', 'z', '9', '/', '=', ' ', '\n', '-', 'é');
    const input = await fc.sample(fc.string({ unit, maxLength: 9 }), { seed: 1, numRuns: 3000 });
    const run = ({ attempt, input: texts }) => texts.map((text) => [btoa(text), attempt(() => atob(text))]);
    expect(await inConnector(run, input)).toEqual(await inNode(run, input));
  });

  test('any bytes as a body', async () => {
    const text = fc.string({ unit: 'binary' }).map((string) => Buffer.from(string));
    const samples = await fc.sample(fc.oneof(fc.uint8Array(), text), { seed: 1, numRuns: 60 });
    const input = samples.map((bytes) => `${backend.url}/bytes?hex=${Buffer.from(bytes).toString('hex')}`);
    const run = ({ input: urls }) =>
      Promise.all(urls.map((url) => fetch(url).then((got) => Promise.all([got.clone().text(), got.bytes()]))));
    expect(await inConnector(run, input)).toEqual(await inNode(run, input));
  });

  test('RSA with a key made elsewhere', async () => {
    const input = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
    const run = async ({ input: jwk }) => {
      const algorithm = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
      const key = await crypto.subtle.importKey('jwk', jwk, algorithm, true, ['sign']);
      const { subtle } = crypto;
      return [
        key.algorithm,
        await subtle.sign(algorithm, key, new Uint8Array(9)),
        await subtle.exportKey('pkcs8', key),
      ];
    };
    expect(await inConnector(run, input)).toEqual(await inNode(run, input));
  });
});

describe('the work that a connector can ask of its worker', () => {
  const derive = async ({ attempt, input: [algorithm, bits] }) => {
    const key = await crypto.subtle.importKey('raw', new Uint8Array(8), 'PBKDF2', false, ['deriveBits']);
    const params = { name: 'pbkdf2', hash: 'SHA-256', salt: new Uint8Array(8), ...algorithm };
    return attempt(async () => (await crypto.subtle.deriveBits(params, key, bits)).byteLength);
  };

  test.each([
    [{ iterations: 600_000 }, 256, 32],
    [{ iterations: 5_000_001 }, 256, 'threw NotSupportedError'],
    [{ iterations: '4e9' }, 256, 'threw NotSupportedError'],
    [{ iterations: [4e9] }, 256, 'threw NotSupportedError'],
    [{ iterations: -1 }, 256, 'threw NotSupportedError'],
    [{ iterations: 1_000_000 }, 256 * 6, 'threw NotSupportedError'],
    [{ iterations: 1 }, 65_536, 8192],
    [{ iterations: 1 }, 65_544, 'threw NotSupportedError'],
    [{ iterations: 1 }, -8, 'threw NotSupportedError'],
    [{ name: 'Argon2id' }, 256, 'threw NotSupportedError'],
  ])('deriving with %j for %d bits gives %s', async (algorithm, bits, expected) => {
    expect(await inConnector(derive, [algorithm, bits])).toBe(expected);
  });

  test('oversized keys and data are refused, and the next operation works', async () => {
    const outcomes = await inConnector(({ attempt }) => {
      const { subtle } = crypto;
      const rsa = { name: 'RSA-PSS', hash: 'SHA-256', modulusLength: 2048, publicExponent: new Uint8Array([1, 0, 1]) };
      const hmac = { name: 'HMAC', hash: 'SHA-256' };
      const actions = [
        () => subtle.generateKey({ ...rsa, modulusLength: 4104 }, false, ['sign']),
        () => subtle.generateKey({ ...rsa, publicExponent: new Uint8Array([2]) }, false, ['sign']),
        () => subtle.generateKey({ ...hmac, length: 2 ** 31 }, false, ['sign']),
        () => subtle.importKey('raw', new Uint8Array(16_385), hmac, false, ['sign']),
        () => subtle.importKey('pkcs8', new Uint8Array(5001), rsa, false, ['sign']),
        () => subtle.importKey('jwk', { kty: 'oct', k: 'A'.repeat(20_000) }, hmac, false, ['sign']),
        () => subtle.digest('SHA-256', new Uint8Array(17 * 1024 * 1024)),
        async () => (await subtle.digest('SHA-256', new Uint8Array(16 * 1024 * 1024))).byteLength,
      ];
      return Promise.all(actions.map(attempt));
    });
    const refused = Array(5).fill('threw NotSupportedError');
    expect(outcomes).toEqual([...refused, 'threw TypeError', 'threw QuotaExceededError', 32]);
  });

  test('a burst of operations waits its turn, and each gets its own answer', async () => {
    const run = () =>
      Promise.all(Array.from({ length: 200 }, (_, n) => crypto.subtle.digest('SHA-1', Uint8Array.of(n))));
    expect(await inConnector(run)).toEqual(await inNode(run));
  });
});

test('an endless request body is cancelled at the limit, and nothing is sent', async () => {
  const before = backend.requests.length;
  const outcome = await inConnector(async ({ input }) => {
    let isCancelled = false;
    const body = new ReadableStream({
      pull: (controller) => controller.enqueue(new Uint8Array(1024 * 1024)),
      cancel: () => void (isCancelled = true),
    });
    const error = await fetch(input, { method: 'POST', body, duplex: 'half' }).catch((thrown) => thrown);
    return [error.code, isCancelled];
  }, backend.url);
  expect(outcome).toEqual(['request_limit_exceeded', true]);
  expect(backend.requests).toHaveLength(before);
});

test('timeout signals of finished work use up no timers', async () => {
  const made = await inConnector(() => {
    const listener = () => {};
    let count = 0;
    for (; count < 60_000; count++) {
      const signal = AbortSignal.any([AbortSignal.timeout(60_000)]);
      signal.addEventListener('abort', listener);
      signal.removeEventListener('abort', listener);
    }
    return count;
  });
  expect(made).toBe(60_000);
});

test('process is small, names no Node, and cannot end anything', async () => {
  const seen = await inConnector(({ attempt }) => [
    process.env,
    process.versions.node,
    process.uptime() >= 0,
    attempt(() => process.exit(1)),
    [typeof require, typeof Buffer, typeof window, typeof document],
  ]);
  expect(seen).toEqual([{}, 'undefined', true, 'threw Error', Array(4).fill('undefined')]);
});

test('WebSocket can be named but not opened', async () => {
  expect(await inConnector(({ attempt, input }) => attempt(() => new WebSocket(input)), backend.url)).toBe(
    'threw NotSupportedError',
  );
});

test('console output is formatted, and shown when a bundle fails to start', async () => {
  const { body } = await server.upload({
    script: `console.log('%s has %d%% of %o%c', 'Ada', 5, { a: new Map([[1, 2n]]) }, 'red', new Set(['x']));
      console.assert(true, 'fine'); console.assert(false, 'odd'); process.stderr.write('bye\\n'); process.exit(3);`,
  });
  expect(body.message).toContain('process.exit(3)');
  expect(body.message).toContain('Ada has 5% of {"a":[[1,"2n"]]} ["x"]\nAssertion failed: odd\nbye');
});
