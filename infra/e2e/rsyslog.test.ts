// Needs Debian's rsyslog and rsyslog-gnutls, so it runs with the other tests that need services.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BILLING } from './bundles.ts';
import { bodyOf } from './http.ts';
import { freePort } from './loopback.ts';
import { eventsIn, startStackForSinks } from './siem/stack.ts';
import { CERTIFICATES } from './siem/stand-in.ts';
import { TEST_STORES } from './stack.ts';

const configure = (dir, port) => String.raw`
global(workDirectory="${dir}" maxMessageSize="128k" defaultNetstreamDriverCAFile="${dir}/ca"
  defaultNetstreamDriverCertFile="${dir}/cert" defaultNetstreamDriverKeyFile="${dir}/key")
module(load="imtcp" streamDriver.name="gtls" streamDriver.mode="1" streamDriver.authMode="anon")
input(type="imtcp" address="127.0.0.1" port="${port}" ruleset="audit")
template(name="fields" type="string" string="%syslogfacility% %app-name% %msgid% %timereported:::date-rfc3339% %msg%\n")
ruleset(name="audit") { action(type="omfile" file="${dir}/received" template="fields") }`;

async function startRsyslog(dir) {
  const child = spawn('/usr/sbin/rsyslogd', ['-n', '-f', join(dir, 'conf'), '-i', join(dir, 'pid')], {
    stdio: 'ignore',
  });
  await once(child, 'spawn');
  const closed = once(child, 'close');
  return { [Symbol.asyncDispose]: () => (child.kill(), closed) };
}

test.runIf(TEST_STORES)('rsyslog gets every event over TLS, one a line, across its own restart', async () => {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'fusegate-rsyslog-'));
  const port = await freePort();
  const files = { ca: CERTIFICATES.ca, ...CERTIFICATES.server, conf: configure(folder.path, port), received: '' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder.path, name), text);

  await using stack = await startStackForSinks();
  const server = await stack.deploy(BILLING);
  const sinks = `/tenants/${server.tenantId}/sinks`;
  const { id } = bodyOf(await stack.api('POST', sinks, { kind: 'syslog', url: `tls://127.0.0.1:${port}` }));
  const readSink = async () => bodyOf(await stack.api('GET', `${sinks}/${id}`));
  const readLines = () => readFileSync(join(folder.path, 'received'), 'utf8').split('\n').slice(0, -1);
  const readRecords = () => readLines().map((line) => JSON.parse(line.slice(line.indexOf('{'))));
  const patiently = { timeout: 30_000, interval: 100 };

  for (const name of ['a\0b\n<0>1 forged', '\ud800 é😀\u2028']) {
    await Promise.all(Array.from({ length: 50 }, () => server.rpc('tools/call', { name })));
    const events = await stack.events(server.tenantId);
    await expect.poll(readSink, patiently).toMatchObject({ isFailing: true });
    await using running = new AsyncDisposableStack();
    running.use(await startRsyslog(folder.path));
    await expect.poll(async () => (await readSink()).deliveredSeq, patiently).toBeGreaterThanOrEqual(events.length);
    await expect.poll(() => eventsIn(readRecords()).slice(0, events.length), patiently).toEqual(events);
    expect(readLines()[0]).toContain(`13 fusegate tenant.created ${events[0].time} {`);
  }
  expect(readRecords().map(({ type }) => type)).toContain('checkpoint');
});
