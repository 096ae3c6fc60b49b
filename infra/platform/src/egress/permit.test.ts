// Nothing here opens a socket: these are the guard's decisions alone.
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { parseCidrs } from './addresses.ts';
import { endpointOf } from './hops.ts';
import { hostPatternSchema, matchesHost } from './host-patterns.ts';
import { createPermit } from './permit.ts';
import { bypasses, parseProxy } from './proxy.ts';

vi.mock('node:os', () => ({ networkInterfaces: () => ({ eth0: [{ address: '11.0.0.7' }, { address: '10.0.0.7' }] }) }));

const NAMES = { 'public.test': ['11.0.0.1'], 'mixed.test': ['10.0.0.1', '11.0.0.1'], 'store.test': ['10.0.0.5'] };
const resolve = async (name) => NAMES[name] ?? Promise.reject(new Error('unknown'));

function judge(url, { open = '', neverDial = [], ...policy } = {}) {
  const permit = createPermit({ allowPrivate: parseCidrs(open), neverDial, resolve });
  return permit({ tenantId: 't', allowHosts: null, ...policy }, endpointOf(new URL(url))).catch((error) => error.code);
}

test.each(
  `0.0.0.0 0 0.1.2.3 127.1 2130706433 0x7f.1 0177.0.0.1 127.0.0.1. ①②⑦.0.0.1 %31%32%37.0.0.1 10.1.2.3 172.16.0.1
  172.31.255.255 192.168.0.1 169.254.169.254 100.64.0.1 100.100.100.200 168.63.129.16 192.0.0.192 192.0.2.1 198.18.0.1
  224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::127.0.0.1]
  [::ffff:0:7f00:1] [64:ff9b::7f00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] [2001:db8::1] [fe80::1] [fec0::1]
  [fc00::1] [fd00:ec2::254] [ff02::1] [100::1]`.split(/\s+/),
)('%s is not public', async (host) => {
  expect(await judge(`https://${host}/`)).toBe('egress_denied');
});

test.each(['11.0.0.1', '172.32.0.1', '[2a00::1]', '[::ffff:b00:1]', '[64:ff9b::b00:1]'])(
  '%s is public',
  async (host) => {
    expect(await judge(`https://${host}/`)).toHaveLength(1);
    expect(await judge(`https://${host}/`)).not.toBe('egress_denied');
  },
);

test('every spelling of an IPv4 address gets the same verdict', async () => {
  const first = fc.oneof(fc.constantFrom(0, 10, 11, 127), fc.nat(255));
  await fc.assert(
    fc.asyncProperty(fc.tuple(first, fc.nat(255), fc.nat(255), fc.nat(255)), async (bytes) => {
      const dotted = bytes.join('.');
      const number = Buffer.from(bytes).readUInt32BE();
      const octal = bytes.map((byte) => `0${byte.toString(8)}`).join('.');
      const hosts = [dotted, number, `0x${number.toString(16)}`, octal, `[::ffff:${dotted}]`, `[64:ff9b::${dotted}]`];
      const verdicts = await Promise.all(hosts.map(async (host) => Array.isArray(await judge(`https://${host}/`))));
      expect(new Set(verdicts).size).toBe(1);
    }),
    { seed: 1 },
  );
});

test('of the addresses of a name, only those that pass are given', async () => {
  expect(await judge('https://mixed.test')).toEqual(['11.0.0.1']);
});

test("a tenant's opening holds for its range and ports only", async () => {
  const openings = [{ cidr: '10.1.0.0/16', ports: [443] }, { cidr: '10.2.0.1' }];
  expect(await judge('https://10.1.2.3', { openings })).toEqual(['10.1.2.3']);
  expect(await judge('https://10.2.0.1:9', { openings })).toEqual(['10.2.0.1']);
  expect(await judge('https://10.1.2.3:444', { openings })).toBe('egress_denied');
  expect(await judge('https://10.2.0.2', { openings })).toBe('egress_denied');
});

test('plain text goes to a public address only where the policy allows it', async () => {
  expect(await judge('http://public.test')).toBe('egress_denied');
  expect(await judge('http://public.test', { allowsPlaintext: true })).toEqual(['11.0.0.1']);
  expect(await judge('http://mixed.test', { open: '10.0.0.0/8' })).toEqual(['10.0.0.1']);
});

test("this machine's public address is public only on the ports of the web", async () => {
  expect(await judge('https://11.0.0.7')).toEqual(['11.0.0.7']);
  expect(await judge('https://11.0.0.7:9100')).toBe('egress_denied');
  expect(await judge('https://11.0.0.7:9100', { open: '11.0.0.7' })).toEqual(['11.0.0.7']);
});

test('our own stores stay closed under every name, when everything is open', async () => {
  const neverDial = [
    { host: 'store.test', port: 5432 },
    { host: '127.0.0.1', port: 6379 },
    { host: 'lost.test', port: 7000 },
  ];
  const all = { open: '0.0.0.0/0,::/0', neverDial };
  const closed =
    '10.0.0.5:5432 [::ffff:10.0.0.5]:5432 127.0.0.2:6379 0.0.0.0:6379 [::1]:6379 10.0.0.7:6379 11.0.0.1:7000';
  for (const place of closed.split(' ')) expect(await judge(`https://${place}`, all)).toBe('egress_denied');
  expect(await judge('https://10.0.0.6:5432', all)).toEqual(['10.0.0.6']);
  expect(await judge('https://10.0.0.5:443', all)).toEqual(['10.0.0.5']);
});

test("a tenant's slow lookups take one thread, and do not hold up another tenant", async () => {
  const asked = [];
  const slow = Promise.withResolvers();
  const lookUp = (name) => (asked.push(name), name === 'public.test' ? resolve(name) : slow.promise);
  const permit = createPermit({ allowPrivate: [], neverDial: [], resolve: lookUp });
  const ask = (tenantId, host) => permit({ tenantId, allowHosts: null }, { host, port: 443, isEncrypted: true });
  const waiting = ['a.test', 'a.test', 'b.test'].map((host) => ask('slow', host));
  await ask('other', 'public.test');
  expect(asked).toEqual(['a.test', 'public.test']);
  slow.resolve(['11.0.0.1']);
  await Promise.all(waiting);
  expect(asked).toEqual(['a.test', 'public.test', 'b.test']);
});

test.each([
  ['API.example.com', 'api.example.com.', true],
  ['*.example.com', 'a.b.example.com', true],
  ['bücher.example', 'xn--bcher-kva.example', true],
  ['::1', '[0::1]', true],
  ['*.example.com', 'example.com', false],
  ['*.example.com', 'notexample.com', false],
  ['example.com', 'example.com.other.test', false],
])('the pattern %s against %s is %s', (pattern, host, matches) => {
  expect(matchesHost([pattern], host)).toBe(matches);
});

test.each(['*', '', 'a.com:443', 'https://a.com', 'a.com/x', '*.0.0.1', 'a.*.com', '0x7f.1'])(
  '"%s" is no pattern',
  (text) => {
    expect(hostPatternSchema.safeParse(text).success).toBe(false);
  },
);

test.each(['10/8', '010.0.0.0/8', '10.0.0.0/33', 'localhost', '::ffff:10.0.0.0/104'])('%s is no range', (text) => {
  expect(() => parseCidrs(text)).toThrow('FUSEGATE_EGRESS_ALLOW_PRIVATE');
});

test.each([
  ['*', true],
  ['other.test, Corp.Test', true],
  ['.corp.test', true],
  ['*.corp.test:443', true],
  ['10.0.0.0/8', true],
  ['10.1.2.3:443', true],
  ['corp.test:80', false],
  ['orp.test', false],
  ['::1 [::1]:443 11.0.0.0/8', false],
  ['', false],
])('NO_PROXY=%s covers api.corp.test: %s', (noProxy, covers) => {
  const proxy = parseProxy({ url: 'proxy.test:3128', noProxy, takesNames: false });
  expect(bypasses(proxy, { host: 'api.corp.test', port: 443, ip: '10.1.2.3' })).toBe(covers);
});
